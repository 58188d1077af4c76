// As requests.c, with C++'s strings, classes and namespaces.
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

volatile unsigned long sink;
volatile int turn_of_three;

extern "C" {
[[gnu::noinline]] void spin(int rounds) {
  for (int i = 0; i < rounds; ++i) sink = sink + i;
}
[[gnu::noinline]] void serve_0() { spin(200000), sink = 0; }
[[gnu::noinline]] void serve_1() { spin(200000), sink = 1; }
[[gnu::noinline]] void serve_2() { spin(200000), sink = 2; }
}

namespace shop {

enum class Stage : unsigned char { parse, plan, run = 200 };

struct Named {
  std::string name;
};

struct Session : Named {
  Stage stage = Stage::parse;
  int kind = 0;
  void run(std::string_view view, const std::string& text, std::string copy);
};

std::string query;
struct Release {
  Named* pool = nullptr;
  void operator()(Session* released) const { delete released; }
};
std::unique_ptr<Session, Release> session;
std::atomic<int> turn_of_three;
std::vector<long> sizes{10, 20, 30};

[[gnu::noinline]] void Session::run(std::string_view view, const std::string& text, std::string copy) {
  sink = view.size() + view[0] + text.size() + copy.size();
  kind == 0 ? serve_0() : kind == 1 ? serve_1() : serve_2();
  sink = 3;
}

}  // namespace shop

int main(int argc, char** argv) {
  const std::clock_t end = std::clock() + std::atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000);
  const std::string texts[] = {"", "a text that is too long to lie in the string itself",
                               std::string(1023, 'x') + "größe"};
  shop::session = {new shop::Session, shop::Release{new shop::Named{"pool"}}};
  for (int turn = 0; std::clock() < end; ++turn) {
    const int kind = turn % 3;
    shop::query = texts[kind];
    shop::turn_of_three = kind;
    turn_of_three = -1;
    shop::session->name = "s" + std::to_string(kind);
    shop::session->kind = kind;
    shop::session->stage = kind == 2 ? shop::Stage::run : shop::Stage(kind);
    shop::session->run(std::string_view("012345").substr(kind, 2), shop::session->name, "c" + std::to_string(kind));
  }
}
