<?php
// usage: places.php WHAT. Each case burns CPU time at one place, or waits there.

function spin(float $seconds = 0.3): void {
  $end = cpu_time() + $seconds;
  while (cpu_time() < $end) {
    for ($i = 0; $i < 200000; ++$i);
  }
}

function descend(int $depth): void {
  $depth > 1 ? descend($depth - 1) : spin();
}

function nap(): void {
  spin();  // A recorder needs some milliseconds to find the interpreter.
  usleep(300000);
}

// The VM saves its place for the call, and not for the join, which has the C library copy the text.
function join_texts(string $text): void {
  for ($i = 0; $i % 1000 != 0 || cpu_time() < 0.35; ++$i) {
    mt_rand();
    $joined = $text . $text;
  }
}

function ready(): void {
  echo "ready\n";
  spin(100);
}

match ($argv[1]) {
  'deep' => descend(1000),
  'nap' => nap(),
  'join' => join_texts(str_repeat('x', 100000)),
  'ready' => ready(),
  'names' => require $argv[2],
};

function cpu_time(): float {
  $used = getrusage();
  return $used['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6;
}
