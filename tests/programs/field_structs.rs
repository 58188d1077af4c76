// Never run. The "accesses:" lines are as in field_shapes.c.
pub struct Order {
    pub price: u64,
    pub customer: u64,
    pub note: [u8; 40],
    pub next: Option<Box<Order>>,
}

// accesses: Order.customer
#[no_mangle]
#[inline(never)]
pub fn indexed(orders: &[Order], index: usize) -> u64 {
    orders[index].customer
}

// accesses: Order.price
#[no_mangle]
#[inline(never)]
pub fn iterated(orders: &[Order]) -> u64 {
    let mut total = 1u64;
    for order in orders {
        total = total.wrapping_mul(order.price);
    }
    total
}

// accesses: Order.next, Order.customer
#[no_mangle]
#[inline(never)]
pub fn last(mut order: &Order) -> u64 {
    while let Some(next) = &order.next {
        order = next;
    }
    order.customer
}
