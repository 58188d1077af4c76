// scenes SCENE: what known.cs does not show.

using System;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

static class Scenes {
  [DllImport("libc")] static extern long clock();
  [DllImport("libc")] static extern int raise(int signal);

  static long total;

  [MethodImpl(NoInlining)]
  static void Spin(long microseconds) {
    for (long end = clock() + microseconds; clock() < end;) {
      for (int i = 0; i < 10000; i++) total += i;
    }
  }

  // It is compiled, runs for a few samples, and then the process is gone without a shutdown.
  [MethodImpl(NoInlining)]
  static void LastWords() {
    Spin(8000);
    raise(9);
  }

  // Dynamic methods that are freed at once, so that those of the one kind get the memory of the other.
  static Action<long> Compile(string name) {
    var method = new DynamicMethod(name, null, new[] { typeof(long) }, typeof(Scenes));
    ILGenerator code = method.GetILGenerator();
    code.Emit(OpCodes.Ldarg_0);
    code.Emit(OpCodes.Call, new Action<long>(Spin).Method);
    code.Emit(OpCodes.Ldarg_0);
    code.Emit(OpCodes.Stsfld, typeof(Scenes).GetField(nameof(total), (System.Reflection.BindingFlags)(-1)));
    code.Emit(OpCodes.Ret);
    return method.CreateDelegate<Action<long>>();
  }

  [MethodImpl(NoInlining)] static void RunOdd(long microseconds) { Compile("Odd")(microseconds); total++; }
  [MethodImpl(NoInlining)] static void RunEven(long microseconds) { Compile("Even")(microseconds); total++; }

  static void Reuse() {
    // Without one that stays, their whole heap would be freed.
    Action<long> kept = Compile("Kept");
    kept(1);
    for (int round = 0; round < 16; round++) {
      // The last ones run for longer than an event session lags.
      long microseconds = round < 12 ? 20000 : 600000;
      if (round % 2 == 0) RunEven(microseconds); else RunOdd(microseconds);
      for (int pass = 0; pass < 3; pass++) {
        GC.Collect();
        GC.WaitForPendingFinalizers();
      }
    }
    GC.KeepAlive(kept);
  }

  // Methods without a loop or a safe point, so that the collector stops their thread by its return address.
  [MethodImpl(NoInlining | AggressiveOptimization)]
  static long Divide(long x) => x / (x % 7 + 9) / (x % 5 + 7) / (x % 3 + 5);
  [MethodImpl(NoInlining | AggressiveOptimization)]
  static long Work(long x) => Divide(x) + Divide(x + 1) + Divide(x + 2) + Divide(x + 3);

  [MethodImpl(AggressiveOptimization)]
  static void Busy() {
    for (long x = 0; ; x++) total += Work(x);
  }

  static void Collect() {
    new Thread(Busy) { IsBackground = true }.Start();
    for (int round = 0; round < 100; round++) {
      Thread.Sleep(2);
      GC.Collect();
    }
  }

  // A server and its clients on the thread pool.
  static async Task Serve() {
    var free = new TcpListener(IPAddress.Loopback, 0);
    free.Start();
    string address = $"http://{free.LocalEndpoint}/";
    free.Stop();
    var listener = new HttpListener { Prefixes = { address } };
    listener.Start();
    async Task Answer() {
      while (true) {
        using HttpListenerResponse response = (await listener.GetContextAsync()).Response;
        var items = Enumerable.Range(0, 100).Select(id => new { id, name = $"item {id}" }).OrderBy(item => item.name);
        await JsonSerializer.SerializeAsync(response.OutputStream, items);
      }
    }
    async Task Ask() {
      using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
      while (clock() < 3_000_000) JsonDocument.Parse(await client.GetStringAsync(address)).Dispose();
    }
    for (int i = 0; i < 4; i++) _ = Task.Run(Answer);
    await Task.WhenAll(Enumerable.Range(0, 4).Select(_ => Task.Run(Ask)));
  }

  static void Main(string[] arguments) {
    if (arguments[0] == "reuse") Reuse();
    if (arguments[0] == "collect") Collect();
    if (arguments[0] == "serve") Serve().Wait();
    if (arguments[0] == "exit" || arguments[0] == "die") Spin(500000);
    if (arguments[0] == "die") LastWords();
    if (arguments[0] == "exit") Farewell();
  }

  [MethodImpl(NoInlining)] static void Farewell() { Spin(8000); total++; }
}
