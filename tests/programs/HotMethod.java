/** Spends most of its time in one compiled method. */
public class HotMethod {
  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  public static void main(String[] arguments) {
    int sum = 0;
    for (int i = 0; i < 500; ++i) sum += fibonacci(30);
    System.out.println(sum);
  }
}
