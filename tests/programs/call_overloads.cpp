// C++ functions that only their demangled names tell apart.

volatile long sink;

namespace shop {
struct Cart {
  __attribute__((noipa)) void add(int count) const { sink = count; }
  __attribute__((noipa)) void add(long count, const char*) const { sink = count; }
};
}  // namespace shop

int main() {
  const shop::Cart cart;
  cart.add(1);
  cart.add(2, "");
  cart.add(2, "");
}
