// Static functions, whose arguments a compiler may pass as it likes. Each is called once.

#define OWN_FRAME __attribute__((noinline))

static volatile int sink;
static volatile int eleven = 11, twenty_two = 22;

OWN_FRAME static void uses(int value) { sink = value; }

OWN_FRAME static void receives(int value) { sink = -value; }
OWN_FRAME static void passes_on(int value) {
  receives(value);
  sink = 0;
}

/// Its address is taken, so it keeps to the ABI.
static void called_back(int value) { sink = value + 1; }
static void (*volatile callback)(int) = called_back;

/// GCC makes a copy without the factor.
OWN_FRAME static void scaled(int factor, int value) { sink = factor * value; }

int main(void) {
  uses(eleven);
  passes_on(twenty_two);
  callback(33);
  scaled(7, eleven);
  return 0;
}
