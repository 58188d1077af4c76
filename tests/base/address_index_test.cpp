#include "base/address_index.h"

#include <gtest/gtest.h>

#include <random>

namespace regprof {
namespace {

TEST(AddressIndex, CountsAsABinarySearchDoes) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    // Clusters, repeats and the two ends of the address space.
    std::vector<std::uint64_t> addresses(random() % 200);
    for (std::uint64_t& address : addresses) address = random() >> random() % 64;
    if (round % 3 == 0) addresses.insert(addresses.end(), {0, UINT64_MAX, UINT64_MAX});
    std::ranges::sort(addresses);
    const auto address_of = [&](std::size_t index) { return addresses.at(index); };
    const AddressIndex index(static_cast<std::uint32_t>(addresses.size()), address_of);

    std::vector<std::uint64_t> probes{0, UINT64_MAX, random()};
    for (const std::uint64_t address : addresses) probes.insert(probes.end(), {address - 1, address, address + 1});
    for (const std::uint64_t probe : probes) {
      ASSERT_EQ(index.count_up_to(probe, address_of), std::ranges::upper_bound(addresses, probe) - addresses.begin());
    }
  }
}

TEST(AddressIndex, StaysWithinAddressesThatAreOutOfOrder) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::uint64_t> addresses(1 + random() % 100);
    for (std::uint64_t& address : addresses) address = random() >> random() % 64;
    const auto address_of = [&](std::size_t index) { return addresses.at(index); };
    const AddressIndex index(static_cast<std::uint32_t>(addresses.size()), address_of);
    for (const std::uint64_t probe : addresses) ASSERT_LE(index.count_up_to(probe, address_of), addresses.size());
  }
}

}  // namespace
}  // namespace regprof
