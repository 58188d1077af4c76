// A thread whose true stack ends in middle and leaf.

fn black_box(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn leaf(n: u64) -> u64 {
    (0..n).fold(0, |sum, i| black_box(sum ^ i))
}

#[inline(never)]
fn middle() -> u64 {
    leaf(black_box(100_000)) + 1
}

fn main() {
    let worker = std::thread::spawn(|| (0..3000).map(|_| middle()).fold(0, u64::wrapping_add));
    black_box(worker.join().unwrap());
}
