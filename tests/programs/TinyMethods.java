import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Only dispatch calls the apply methods. They are so short that much of their time is spent without a frame. */
public class TinyMethods {
  interface Step { int apply(int x); }
  static class A implements Step { public int apply(int x) { return x + 1; } }
  static class B implements Step { public int apply(int x) { return x * 3; } }
  static class C implements Step { public int apply(int x) { return x - 7; } }
  static class D implements Step { public int apply(int x) { return x ^ 5; } }

  static int dispatch(Step[] steps, int x) {
    for (int i = 0; i < 1000; ++i) x = steps[i & 3].apply(x);
    return x;
  }

  public static void main(String[] arguments) {
    Step[] steps = {new A(), new B(), new C(), new D()};
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    int x = 0;
    for (long end = threads.getCurrentThreadCpuTime() + 700_000_000L; threads.getCurrentThreadCpuTime() < end;) {
      for (int i = 0; i < 1000; ++i) x = dispatch(steps, x);
    }
    System.out.println(x);
  }
}
