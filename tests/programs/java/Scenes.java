// Each scene runs until it has used a fixed amount of CPU time. The first argument names it.

package shop;

import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Scenes {
  static volatile int sink;

  static long cpuMillis() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1_000_000; }

  static void spin(int rounds) {
    for (int i = 0; i < rounds; i++) sink += i;  // the hot line
  }

  static void repeat(int millis, Runnable work) {
    for (long end = cpuMillis() + millis; cpuMillis() < end;) work.run();
  }

  static class Cart {
    Cart(boolean tells) { größe(tells); }
    void größe(boolean tells) { 𝒻(tells); }
    void 𝒻(boolean tells) {
      if (tells) tell(); else spin(2000);
    }
  }

  /** Writes its callers as Java itself knows them, the outermost first. */
  static void tell() {
    StringBuilder text = new StringBuilder();
    StackTraceElement[] trace = new Throwable().getStackTrace();
    for (int i = trace.length - 1; i > 0; i--) {
      text.append(trace[i].getClassName() + "." + trace[i].getMethodName() + ":" + trace[i].getLineNumber() + "\n");
    }
    try {
      Files.writeString(Path.of("backtrace"), text);
    } catch (java.io.IOException error) {
      throw new IllegalStateException(error);
    }
  }

  static void fill(boolean tells) {
    for (int i = 0; i < (tells ? 1 : 50); i++) new Cart(tells);
  }

  static void names() {
    long end = cpuMillis() + 500;
    for (boolean tells = true; tells || cpuMillis() < end; tells = false) fill(tells);
  }

  static native void throughC();
  static void calledBack() { spin(30000); }

  /** It is loaded again and again, each time with other digits in its name and so with the same shape. */
  public static class Job000 implements Runnable {
    public void run() { for (int i = 0; i < 300; i++) work(); }
    void work() { for (int i = 0; i < 100; i++) count += i; }
    volatile int count;
  }

  static final StringBuilder log = new StringBuilder();

  static class Loader extends ClassLoader {
    Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
  }

  static void runJob(String original, String name, int millis) throws Exception {
    long start = System.nanoTime();
    Class<?> job = new Loader().define(original.replace("Job000", name).getBytes(StandardCharsets.ISO_8859_1));
    repeat(millis, (Runnable) job.getConstructor().newInstance());
    log.append(name).append(" ").append(start).append(" ").append(System.nanoTime()).append("\n");
  }

  static void unloading() throws Exception {
    byte[] bytes = Scenes.class.getResourceAsStream("Scenes$Job000.class").readAllBytes();
    for (int number = 100; number < 150; number++) {
      // Most are gone before a recorder reads them. Some last until even a slow one has, and so has a name to lend.
      runJob(new String(bytes, StandardCharsets.ISO_8859_1), "Job" + number, number % 6 == 0 ? 150 : 12);
      System.gc();
    }
    if (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() < 40) throw new IllegalStateException();
    Files.writeString(Path.of("jobs"), log);
  }

  static void descend(int depth) {
    if (depth > 1) {
      descend(depth - 1);
    } else {
      for (int i = 0; i < 10; i++) { Thread.yield(); spin(10000); }
    }
    sink++;
  }

  static void task() { descend(30); }

  static void virtual() throws Exception {
    var executor = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    for (long end = system.getProcessCpuTime() + 1_200_000_000L; system.getProcessCpuTime() < end;) {
      List<java.util.concurrent.Future<?>> tasks = new ArrayList<>();
      for (int i = 0; i < 20; i++) tasks.add(executor.submit(Scenes::task));
      for (var task : tasks) task.get();
    }
  }

  static void garbage() {
    List<int[]> kept = new ArrayList<>();
    for (int i = 0; i < 400_000; i++) kept.add(new int[4]);
    for (int i = 0; i < 4; i++) System.gc();
    repeat(200, () -> sink += String.format("%d of %s", sink, kept.get(7).length).length());
  }

  static void lastWords() {
    for (long end = cpuMillis() + 20; cpuMillis() < end;) spin(50000);
    Runtime.getRuntime().halt(0);
  }

  static void exit() throws InterruptedException {
    // Starting the VM and loading its clock can fill a user's ring. Even a late recorder has emptied it after this.
    cpuMillis();
    Thread.sleep(250);
    lastWords();
  }

  static void serve() {
    System.out.println("ready");
    while (true) spin(100000);
  }

  static void nap() throws InterruptedException { Thread.sleep(300); }

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "names" -> names();
      case "jni" -> { System.load(arguments[1]); repeat(400, Scenes::throughC); }
      case "unloading" -> unloading();
      case "virtual" -> virtual();
      case "garbage" -> garbage();
      case "exit" -> exit();
      case "server" -> serve();
      case "nap" -> nap();
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }
}
