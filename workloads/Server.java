// A threaded HTTP server on loopback, under the load of its own clients. It answers as many requests as its argument
// says, and prints how long the later half took.

import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

public class Server {
  static final Pattern WORD = Pattern.compile("[a-f]+");

  static byte[] page(String path) throws Exception {
    var counts = new TreeMap<String, Integer>();
    var hash = MessageDigest.getInstance("SHA-256");
    for (int row = 0; row < 100; row++) {
      String text = HexFormat.of().formatHex(hash.digest((path + row).getBytes()));
      WORD.matcher(text).results().forEach(word -> counts.merge(word.group(), 1, Integer::sum));
    }
    var bytes = new ByteArrayOutputStream();
    try (var zip = new GZIPOutputStream(bytes)) {
      zip.write(counts.toString().getBytes());
    }
    return bytes.toByteArray();
  }

  static void ask(int port, int requests) {
    IntStream.range(0, requests).parallel().forEach(number -> {
      try (var answer = URI.create("http://127.0.0.1:" + port + "/" + number).toURL().openStream()) {
        answer.readAllBytes();
      } catch (java.io.IOException error) {
        throw new java.io.UncheckedIOException(error);
      }
    });
  }

  public static void main(String[] arguments) throws Exception {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 64);
    server.setExecutor(Executors.newFixedThreadPool(8));
    server.createContext("/", exchange -> {
      try (exchange) {
        byte[] body = page(exchange.getRequestURI().getPath());
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
      } catch (Exception error) {
        throw new java.io.IOException(error);
      }
    });
    server.start();
    int half = Integer.parseInt(arguments[0]) / 2;
    ask(server.getAddress().getPort(), half);
    long start = System.nanoTime();
    ask(server.getAddress().getPort(), half);
    System.out.println("took " + (System.nanoTime() - start) / 1e9);
    System.exit(0);
  }
}
