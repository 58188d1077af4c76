// known SECONDS: runs for that much CPU time. With 0, it runs until it is killed.
//
// Its true stacks are in the comments. `//: f -> g, h` says that only g and h can be the next managed frame after f.
// `*` allows the framework's methods too, and any of those can then lead to g or h.

using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

interface IPrice { long Price(long count); }

//: Shop.Flat.Price
sealed class Flat : IPrice { [MethodImpl(NoInlining)] public long Price(long count) => count + 1; }

//: Shop.Tiered.Price
sealed class Tiered : IPrice { [MethodImpl(NoInlining)] public long Price(long count) => count * 3; }

static class Shelf<T> {
  public static class Row {
    //: Shop.Shelf.Row.Count -> *
    [MethodImpl(NoInlining)]
    public static int Count<U>(T item, U other) {
      var list = new List<T>();
      for (int i = 0; i < 400; i++) list.Add(item);
      return list.Count;
    }
  }
}

static unsafe class Cart {
  static long total;

  // Once optimized, these three have no frame pointer.
  //: Shop.Cart.Tax
  [MethodImpl(NoInlining)] static long Tax(long price) => price * 3 + 1;
  //: Shop.Cart.Gross -> Shop.Cart.Tax
  [MethodImpl(NoInlining)] static long Gross(long price) => Tax(price) + 1;
  //: Shop.Cart.Line -> Shop.Cart.Gross
  [MethodImpl(NoInlining)] static long Line(long price) => Gross(price) ^ price;

  //: Shop.Cart.Add -> Shop.Cart.Line, Shop.Flat.Price, Shop.Tiered.Price, *
  [MethodImpl(NoInlining)]
  public static void Add(IPrice[] prices) {
    for (int i = 0; i < 20000; i++) total += Line(i) + prices[i & 1].Price(i);
  }

  //: Shop.Cart.Split -> Shop.Cart.Split, *
  [MethodImpl(NoInlining)] public static long Split(int n) => n < 2 ? n : Split(n - 1) + Split(n - 2) + 1;

  //: Shop.Cart.Refund -> Shop.Cart.Gross, *
  [MethodImpl(NoInlining)]
  static void Refund(long price) {
    try {
      if (price < 0) throw new InvalidOperationException();
    } finally {
      // The inner block keeps the compiler from copying this one into the method's body.
      try { total += Gross(price); } finally { total += Gross(total); }
    }
  }

  //: Shop.Cart.Cancel -> Shop.Cart.Refund, Shop.Cart.Line, *
  [MethodImpl(NoInlining)]
  public static void Cancel() {
    try {
      for (int i = 8000; ; i--) Refund(i);
    } catch (InvalidOperationException) {
      for (int i = 0; i < 8000; i++) total += Line(i);
    }
  }

  struct Ledger { public fixed long Entries[1200]; }

  // Its frame is larger than a page.
  //: Shop.Cart.Audit -> Shop.Cart.Tax, *
  [MethodImpl(NoInlining)]
  public static void Audit() {
    Ledger ledger = default;
    for (int i = 0; i < 30000; i++) ledger.Entries[i % 1200] += Tax(i);
    total += ledger.Entries[7];
  }

  //: Shop.Cart.Compare -> Shop.Cart.Tax
  [MethodImpl(NoInlining)] static int Compare(string a, string b) => (int)(Tax(a[0]) - Tax(b[0]));

  //: Shop.Cart.Sort -> Shop.Cart.Compare, *
  [MethodImpl(NoInlining)]
  public static void Sort() {
    var names = new string[800];
    for (int i = 0; i < names.Length; i++) names[i] = (i * 7919 % 1000).ToString();
    Array.Sort(names, Compare);
  }

  [DllImport("libc")] static extern void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);

  //: Shop.Cart.CompareForC -> Shop.Cart.Tax, *
  [UnmanagedCallersOnly] static int CompareForC(int* a, int* b) => (int)(Tax(*a) - Tax(*b));

  //: Shop.Cart.SortInC -> Shop.Cart.CompareForC, *
  [MethodImpl(NoInlining)]
  public static void SortInC() {
    int* items = stackalloc int[500];
    for (int i = 0; i < 500; i++) items[i] = i * 7919 % 1000;
    qsort(items, 500, sizeof(int), &CompareForC);
  }

  //: Discount
  static readonly Func<long, long> discount = MakeDiscount();

  static Func<long, long> MakeDiscount() {
    var method = new DynamicMethod("Discount", typeof(long), new[] { typeof(long) });
    ILGenerator code = method.GetILGenerator();
    code.Emit(OpCodes.Ldarg_0);
    for (int i = 0; i < 8; i++) {
      code.Emit(OpCodes.Dup);
      code.Emit(OpCodes.Mul);
    }
    code.Emit(OpCodes.Ret);
    return method.CreateDelegate<Func<long, long>>();
  }

  //: Shop.Cart.Haggle -> Discount, *
  [MethodImpl(NoInlining)]
  public static void Haggle() {
    for (int i = 0; i < 20000; i++) total += discount(i);
  }

  //: Shop.Cart.Open -> *
  [MethodImpl(NoInlining)]
  public static IPrice[] Open() => new IPrice[] { new Flat(), new Tiered() };
}

static class Program {
  [DllImport("libc")] static extern long clock();

  //: Shop.Program.Restock -> Shop.Shelf.Row.Count, *
  [MethodImpl(NoInlining)]
  static void Restock() {
    while (true) {
      for (int i = 0; i < 300; i++) Shelf<string>.Row.Count("item", i);
      Thread.Sleep(5);
    }
  }

  // Its loop runs for so long that optimized code takes over in the middle of the call.
  //: Shop.Program.Main -> Shop.Cart.Open, Shop.Cart.Add, Shop.Cart.Split, Shop.Cart.Cancel, Shop.Cart.Audit, *
  //: Shop.Program.Main -> Shop.Cart.Sort, Shop.Cart.SortInC, Shop.Cart.Haggle
  static void Main(string[] arguments) {
    double seconds = double.Parse(arguments[0]);
    IPrice[] prices = Cart.Open();
    new Thread(Restock) { IsBackground = true }.Start();
    Console.WriteLine("started");
    while (seconds == 0 || clock() < seconds * 1e6) {
      for (int i = 0; i < 1000; i++) prices[0] = prices[0];
      Cart.Add(prices);
      Cart.Split(22);
      Cart.Cancel();
      Cart.Audit();
      Cart.Sort();
      Cart.SortInC();
      Cart.Haggle();
    }
  }
}
