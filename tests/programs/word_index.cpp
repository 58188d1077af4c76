// Nearly all of its time is in the standard library, below the inlined `lookup`. With -DFIX, `lookup` uses a vector.

#include <cstdio>
#include <map>
#include <string>
#include <vector>

struct Index {
  std::map<std::string, long> by_name;
  std::vector<long> by_number;

  [[gnu::always_inline]] long lookup([[maybe_unused]] const std::string& name, [[maybe_unused]] long number) {
#ifdef FIX
    return by_number[number];
#else
    return by_name.at(name);  // The hot line.
#endif
  }
};

[[gnu::noinline]] long mix(long rounds) {
  unsigned long hash = 1;
  for (long round = 0; round < rounds; ++round) hash = hash * 31 + (hash >> 7) % 1013;
  return static_cast<long>(hash >> 8);
}

int main() {
  Index index;
  std::vector<std::string> names;
  for (long number = 0; number < 2000; ++number) {
    names.push_back("a-long-prefix-that-all-names-share-" + std::to_string(number * 7919 % 2000));
    index.by_name[names.back()] = index.by_number.emplace_back(number);
  }
  long sum = 0;
  for (long round = 0; round < 700; ++round) {
    for (long number = 0; number < 2000; ++number) sum += index.lookup(names[number], number);
    sum ^= mix(5000 + round);
  }
  std::printf("%ld\n", sum);
}
