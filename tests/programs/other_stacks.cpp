// Spins for a fifth of a second of CPU time on a stack other than the main one. usage: other_stacks KIND
#include <boost/context/fiber.hpp>
#include <ucontext.h>

#include <csignal>
#include <ctime>
#include <string_view>
#include <vector>

namespace {
volatile unsigned sink;
}

extern "C" {

[[gnu::noipa]] void spin() {
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 5; std::clock() < end;) {
    for (unsigned i = 0; i < 200000; ++i) sink = sink + i;
  }
}

[[gnu::noipa]] void fiber_body() {
  spin();
  sink = 0;
}

[[gnu::noipa]] void on_signal(int) {
  spin();
  sink = 0;
}

[[gnu::noipa]] void raise_signal() {
  std::raise(SIGUSR1);
  sink = 0;
}
}

int main(int, char** argv) {
  const std::string_view kind = argv[1];
  std::vector<char> stack(64 << 10);
  if (kind == "ucontext") {
    ucontext_t back, fiber;
    getcontext(&fiber);
    fiber.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
    fiber.uc_link = &back;
    makecontext(&fiber, fiber_body, 0);
    swapcontext(&back, &fiber);
  } else if (kind == "boost") {
    boost::context::fiber([](boost::context::fiber&& back) {
      fiber_body();
      return std::move(back);
    }).resume();
  } else {
    const stack_t alternate{.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
    sigaltstack(&alternate, nullptr);
    struct sigaction action{};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    raise_signal();
  }
}
