// The manual's `app.jar`.
import java.math.BigInteger;

public class App {
  public static void main(String[] arguments) {
    BigInteger three = BigInteger.valueOf(3);
    three.pow(1_500_000);  // The hottest line.
  }
}
