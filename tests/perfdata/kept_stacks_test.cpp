#include <gmock/gmock.h>

#include "perfdata/recordings.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

// The kernel wrote the bytes and the released unwinder the callchain, so each vouches for the other.
TEST(KeptStacks, OfFormat1HoldTheirCallersReturnAddress) {
  const Reading reading = read_path(source_path("tests/fixtures/format-1/kept-stacks.data"), [](const Record& record) {
    const auto* sample = std::get_if<RawSample>(&record.body);
    if (sample == nullptr) return;
    // After the context marker and the leaf.
    const std::uint64_t return_address = copy_of(sample->callchain).at(2);
    EXPECT_EQ(sample->user_stack.size(), 2048U);
    EXPECT_THAT(copy_of(Words(sample->user_stack, std::endian::little)), testing::Contains(return_address));
  });
  EXPECT_EQ(reading.samples.size(), 14U);
}

}  // namespace
}  // namespace regprof::test
