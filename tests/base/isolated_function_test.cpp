#include "base/os/isolated_function.h"

#include <gtest/gtest.h>

#include <csignal>

namespace regprof {
namespace {

std::string obey(Bytes command) {
  if (text_of(command) == "crash") raise(SIGKILL);
  while (text_of(command) == "hang") getppid();
  return text_of(command) == "flood" ? std::string(1 << 20, 'x') : std::string(text_of(command));
}

TEST(IsolatedFunction, AnswersEachCallUpToItsLimit) {
  IsolatedFunction function(obey);
  EXPECT_EQ(function(bytes_of("one")), "one");
  EXPECT_EQ(function({}), "");
  EXPECT_EQ(function(bytes_of("flood")), std::string(IsolatedFunction::kMostBytes, 'x'));
}

TEST(IsolatedFunction, GivesNothingFromACrashOrAHangOn) {
  for (const char* fault : {"crash", "hang"}) {
    IsolatedFunction function(obey);
    EXPECT_EQ(function(bytes_of(fault)), std::nullopt);
    EXPECT_EQ(function(bytes_of("one")), std::nullopt);
  }
}

}  // namespace
}  // namespace regprof
