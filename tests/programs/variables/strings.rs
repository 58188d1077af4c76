// As requests.c, with Rust's strings. It serves so many requests.
static mut SINK: u64 = 0;

#[derive(Clone, Copy)]
pub enum Verb {
    Get,
    Put,
    Delete,
}

pub struct Request {
    pub path: String,
    pub verb: Verb,
}

#[inline(never)]
#[no_mangle]
pub fn spin(rounds: u64) {
    for i in 0..rounds {
        unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), i) };
    }
}

macro_rules! server {
    ($name:ident, $last:expr) => {
        #[inline(never)]
        #[no_mangle]
        pub fn $name() {
            spin(400_000);
            unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), $last) };
        }
    };
}
server!(serve_0, 0);
server!(serve_1, 1);
server!(serve_2, 2);

#[inline(never)]
#[no_mangle]
pub fn handle(request: &Request, tenant: &str) {
    spin((request.path.len() + tenant.as_bytes()[0] as usize) as u64);
    match request.verb {
        Verb::Get => serve_0(),
        Verb::Put => serve_1(),
        Verb::Delete => serve_2(),
    }
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), 0) };
}

fn main() {
    let count: usize = std::env::args().last().unwrap().parse().unwrap();
    for turn in 0..count {
        let kind = turn % 3;
        let request = Request { path: format!("/shop/{}", kind), verb: [Verb::Get, Verb::Put, Verb::Delete][kind] };
        handle(&request, &"annbobcyd"[3 * kind..3 * kind + 3]);
    }
}
