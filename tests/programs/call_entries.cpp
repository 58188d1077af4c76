// C++ functions to which the compiler gives several entries. `second` is called twice, and a Plain is deleted once,
// and so is a Chain of three.

volatile long sink;

struct First {
  virtual void first() {}
};
struct Second {
  virtual void second(long value) = 0;
};
struct Both : First, Second {
  void second(long value) override;
};
void Both::second(long value) { sink = value; }

struct Plain {
  virtual ~Plain();
};
Plain::~Plain() { sink = 1; }

struct Chain final {
  virtual ~Chain();
  Chain* next = nullptr;
};
Chain::~Chain() {
  delete next;
  sink = 2;
}

int main() {
  Both both;
  Both* volatile directly = &both;
  Second* volatile through_thunk = &both;
  directly->second(5);
  through_thunk->second(6);
  Plain* volatile plain = new Plain;
  delete plain;
  Chain* volatile chain = new Chain;
  chain->next = new Chain;
  chain->next->next = new Chain;
  delete chain;
}
