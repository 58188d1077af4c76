// Never run. The "accesses:" lines are as in field_shapes.c.
#include <atomic>
#include <vector>

namespace shop {
struct Entity {
  long id;
  long version;
};
struct Priced {
  long price;
  long tax;
};
struct Order : Entity, Priced {
  Order* next;
  std::atomic<long> views;
  long margin() const { return tax; }
};
struct Cart {
  long owner;
  std::vector<Order> orders;
};
struct Cursor {
  const Order* at;
  const Order* end;
  const Order* next() { return at == end ? nullptr : at++; }
};
long sold;
}  // namespace shop

extern "C" {

// accesses: Entity.version, Priced.price
long bases(shop::Order& order) { return order.version * order.price; }

// accesses: ?Priced.tax
long method(shop::Order* order) { return order->margin(); }

// accesses: Order.views
void atomic_member(shop::Order* order) { order->views.fetch_add(1); }

// accesses: ?Cart.orders._M_impl._M_start, Order.next
void* element(shop::Cart& cart, long index) { return cart.orders[index].next; }

// accesses: ?Cart.orders._M_impl._M_start, ?Cart.orders._M_impl._M_finish, ?*this in base, Priced.price
long range(shop::Cart& cart) {
  long total = 0;
  for (const shop::Order& order : cart.orders) total += order.price;
  return total;
}

// accesses: ?Cursor.at, ?Cursor.end, Priced.tax
long iterated(const shop::Order* orders, long count) {
  long total = 1;
  shop::Cursor cursor{orders, orders + count};
  while (const shop::Order* order = cursor.next()) total *= order->tax;
  return total;
}

// accesses: shop::sold
void in_a_namespace() { ++shop::sold; }
}

int main() {}
