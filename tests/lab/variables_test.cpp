#include "lab/lab.h"
#include "support/known_labels.h"

namespace regprof::test {
namespace {

class LabVariables : public Lab, public testing::WithParamInterface<const char*> {};

TEST_P(LabVariables, AreThoseThatTheStackImplies) {
  REQUIRE_BPF();
  Arguments arguments = request_variables();
  arguments.insert(arguments.end(), {"-e", "cpu-clock", "-F", "99", "--", workload(GetParam(), kNativeAbi), "6000"});
  expect_known_labels(samples_of(arguments), request_labels());
}

INSTANTIATE_TEST_SUITE_P(Builds, LabVariables, testing::Values("gcc0", "gcc2", "clang0", "clang2"),
                         [](const auto& build) { return std::string(build.param); });

}  // namespace
}  // namespace regprof::test
