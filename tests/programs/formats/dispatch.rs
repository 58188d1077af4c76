// Spends its time in `mix`, for as many rounds as its argument says.
#[inline(never)]
fn mix(mut x: u64) -> u64 {
    for round in 0..100 {
        x = if x & 64 == 0 { x.wrapping_mul(31) ^ round } else { x.rotate_left(7) + 1 >> 1 };
    }
    x
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", (0..rounds).fold(1, |x, round| mix(x ^ round)));
}
