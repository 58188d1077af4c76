// Spins in a template and in a const member function, whose demangled names perf shortens.

namespace spinners {

volatile long sink;

template <class Count>
Count in_template(Count rounds) {
  for (Count round = 0; round < rounds; ++round) sink = sink + round;
  return rounds;
}

struct Spinner {
  long rounds;

  void in_member(int times) const {
    for (int time = 0; time < times; ++time) in_template(rounds);
  }
};

}  // namespace spinners

int main() { spinners::Spinner{1'000'000}.in_member(100); }
