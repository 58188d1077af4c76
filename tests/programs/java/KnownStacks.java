// Its true stacks are written beside each line: see tests/commands/script_stacks.h. It runs for as many seconds of its
// main thread's CPU time as its argument says.

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

public class KnownStacks {
  interface Shape { int area(int side); }

  static final class Square implements Shape {  //: KnownStacks$Square.<init>
    public int area(int side) { return side * side; }  //: KnownStacks$Square.area
  }
  static final class Circle implements Shape {  //: KnownStacks$Circle.<init>
    public int area(int side) { return side * 3 * side; }  //: KnownStacks$Circle.area
  }
  static final class Line implements Shape {  //: KnownStacks$Line.<init>
    public int area(int side) { return mix(side); }  //: KnownStacks$Line.area -> KnownStacks.mix
  }

  static final class Refusal extends RuntimeException {
    Refusal() { super(null, null, false, false); }  //: KnownStacks$Refusal.<init>
  }

  static int sink;

  static int mix(int value) { return value * 31 + (value >>> 7); }  //: KnownStacks.mix

  static int dispatch(Shape[] shapes, int rounds) {
    int sum = 0;  //: KnownStacks.dispatch
    for (int i = 0; i < rounds; i++) sum += shapes[i % 3].area(i);  //: KnownStacks.dispatch -> KnownStacks$Square.area, KnownStacks$Circle.area, KnownStacks$Line.area
    return sum;  //: KnownStacks.dispatch
  }

  static int even(int depth) { return depth == 0 ? spin(300) : odd(depth - 1) + 1; }  //: KnownStacks.even -> KnownStacks.odd, KnownStacks.spin
  static int odd(int depth) { return even(depth - 1) * 3; }  //: KnownStacks.odd -> KnownStacks.even

  static int spin(int rounds) {
    int value = sink;  //: KnownStacks.spin
    for (int i = 0; i < rounds; i++) value = mix(value + i);  //: KnownStacks.spin -> KnownStacks.mix
    return value;  //: KnownStacks.spin
  }

  static int copy(int[] from) {
    int[] to = Arrays.copyOf(from, from.length);  //: KnownStacks.copy
    System.arraycopy(to, 1, from, 0, from.length - 1);  //: KnownStacks.copy
    return to[7] + (int) Math.sin(to[3] + sink);  //: KnownStacks.copy
  }

  static int compare(String a, String b) { return a.compareTo(b) + a.indexOf("needle"); }  //: KnownStacks.compare

  static int refuse(int depth) {
    if (depth == 0) throw new Refusal();  //: KnownStacks.refuse -> KnownStacks$Refusal.<init>
    return refuse(depth - 1) + 1;  //: KnownStacks.refuse -> KnownStacks.refuse
  }

  static int recover() {
    try {  //: KnownStacks.recover
      return refuse(6);  //: KnownStacks.recover -> KnownStacks.refuse
    } catch (Refusal refusal) {  //: KnownStacks.recover
      return 1;  //: KnownStacks.recover
    }
  }

  static int apply(IntUnaryOperator operator) { return operator.applyAsInt(2000); }  //: KnownStacks.apply -> KnownStacks.spin

  static void round(Shape[] shapes, int[] numbers, String[] words) {
    sink += dispatch(shapes, 3000);  //: KnownStacks.round -> KnownStacks.dispatch
    for (int i = 0; i < 10; i++) sink += even(40);  //: KnownStacks.round -> KnownStacks.even
    for (int i = 0; i < 4; i++) sink += copy(numbers);  //: KnownStacks.round -> KnownStacks.copy
    for (int i = 0; i < 4; i++) sink += recover();  //: KnownStacks.round -> KnownStacks.recover
    for (int i = 0; i < 20; i++) sink += compare(words[i % 2], words[1 - i % 2]);  //: KnownStacks.round -> KnownStacks.compare
    sink += apply(KnownStacks::spin);  //: KnownStacks.round -> KnownStacks.apply
  }  //: KnownStacks.round

  public static void main(String[] arguments) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();  //: root KnownStacks.main
    long end = threads.getCurrentThreadCpuTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);  //: root KnownStacks.main
    Shape[] shapes = {new Square(), new Circle(), new Line()};  //: root KnownStacks.main -> KnownStacks$Square.<init>, KnownStacks$Circle.<init>, KnownStacks$Line.<init>
    int[] numbers = new int[4000];  //: root KnownStacks.main
    String[] words = {"a".repeat(2000).concat("b"), "a".repeat(2000).concat("c")};  //: root KnownStacks.main
    while (threads.getCurrentThreadCpuTime() < end) round(shapes, numbers, words);  //: root KnownStacks.main -> KnownStacks.round
  }  //: root KnownStacks.main
}
