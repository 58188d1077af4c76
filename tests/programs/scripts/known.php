<?php
// Its true stacks are in its comments: see KnownScript. It runs for the CPU seconds that its argument gives.

namespace Shop;

class Cart {
  private array $items = [];

  public function add(int $count): void {  //: Shop\Cart::add
    for ($i = 0; $i < $count; ++$i) {  //: Shop\Cart::add
      $this->items[$i % 50] = price($i);  //: Shop\Cart::add -> Shop\price
    }
  }  //: Shop\Cart::add

  public static function sorted(array $values): array {  //: Shop\Cart::sorted
    usort($values, compare(...));  //: Shop\Cart::sorted -> Shop\compare
    return $values;  //: Shop\Cart::sorted
  }

  public function __call(string $name, array $arguments): int {  //: Shop\Cart::__call
    return price($arguments[0]);  //: Shop\Cart::__call -> Shop\price
  }

  public function __destruct() {  //: Shop\Cart::__destruct
    for ($i = 0; $i < 200; ++$i) price($i);  //: Shop\Cart::__destruct -> Shop\price
  }  //: Shop\Cart::__destruct
}

function price(int $item): int {  //: Shop\price
  $text = "item $item";  //: Shop\price
  return strlen($text . $item) * 3 % 7;  //: Shop\price
}

function compare(int $a, int $b): int {  //: Shop\compare
  return price($a) <=> price($b);  //: Shop\compare -> Shop\price
}

function descend(int $depth): int {  //: Shop\descend
  if ($depth < 2) return $depth;  //: Shop\descend
  return descend($depth - 1) + descend($depth - 2);  //: Shop\descend -> Shop\descend
}

function produce(int $count): \Generator {  //: Shop\produce
  while ($count-- > 0) {  //: Shop\produce
    yield price($count);  //: Shop\produce -> Shop\price
  }
}  //: Shop\produce

function relay(): \Generator {  //: Shop\relay
  yield from produce(100);  //: Shop\relay -> Shop\produce
}  //: Shop\relay

function gather(): \Generator {  //: Shop\gather
  for ($i = 0; $i < 5; ++$i) {  //: Shop\gather
    yield from relay();  //: Shop\gather -> Shop\relay
  }
}  //: Shop\gather

function take_one(\Generator $values): void {  //: Shop\take_one
  $values->next();  //: Shop\take_one -> Shop\produce
}  //: Shop\take_one

function consume(): void {  //: Shop\consume
  foreach (gather() as $value);  //: Shop\consume -> Shop\gather
  // Its caller changes at each turn, and the frame of another function takes the place of the last.
  for ($shared = produce(400); $shared->valid(); $shared->next()) {  //: Shop\consume -> Shop\produce
    take_one($shared);  //: Shop\consume -> Shop\take_one
    price(1);  //: Shop\consume -> Shop\price
  }
}  //: Shop\consume

function in_fiber(): void {  //: Shop\in_fiber
  for ($i = 0; $i < 4; ++$i) {  //: Shop\in_fiber
    descend(13);  //: Shop\in_fiber -> Shop\descend
    \Fiber::suspend();  //: Shop\in_fiber
  }
}  //: Shop\in_fiber

function schedule(): void {  //: Shop\schedule
  $fiber = new \Fiber(in_fiber(...));  //: Shop\schedule
  $fiber->start();  //: Shop\schedule -> Shop\in_fiber
  while (!$fiber->isTerminated()) {  //: Shop\schedule
    $fiber->resume();  //: Shop\schedule -> Shop\in_fiber
  }
}  //: Shop\schedule

function shop(): void {  //: Shop\shop
  $cart = new Cart;  //: Shop\shop
  $cart->add(1000);  //: Shop\shop -> Shop\Cart::add
  for ($i = 0; $i < 500; ++$i) $cart->missing($i);  //: Shop\shop -> Shop\Cart::__call
  Cart::sorted(range(100, 1));  //: Shop\shop -> Shop\Cart::sorted
  $cart = null;  //: Shop\shop -> Shop\Cart::__destruct
}  //: Shop\shop

$seconds = (float)$argv[1];  //: root {main}
do {
  for ($turn = 0; $turn < 10; ++$turn) {  //: root {main}
    shop();  //: root {main} -> Shop\shop
    consume();  //: root {main} -> Shop\consume
    schedule();  //: root {main} -> Shop\schedule
  }
  $used = getrusage();  //: root {main}
} while ($used['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6 < $seconds);  //: root {main}
exit;  //: root {main}
