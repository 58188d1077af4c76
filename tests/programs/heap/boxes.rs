// Allocates known numbers of bytes with Rust's default allocator.

static mut KEPT: *const u8 = std::ptr::null();

#[inline(never)]
#[no_mangle]
fn with_vectors() {
    let freed: Vec<u8> = Vec::with_capacity(5000);
    let leaked = vec![0u8; 7000].leak();
    for start in [freed.as_ptr(), leaked.as_ptr()] {
        unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(KEPT), start) };
    }
}

fn main() {
    with_vectors();
}
