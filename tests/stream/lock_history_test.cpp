#include "stream/waits/lock_history.h"

#include <gtest/gtest.h>

namespace regprof {
namespace {

LockHistory::Release release_by(std::string_view function, std::uint64_t time_ns) {
  return {function, std::make_shared<const Waker>(Waker{.time_ns = time_ns})};
}

TEST(LockHistory, BlamesAQueueOnTheHolderThatItFormedBehind) {
  LockHistory history;
  EXPECT_EQ(history.add({1, 64}, 10, release_by("refresh", 1000)).function, "refresh");
  EXPECT_EQ(history.add({1, 64}, 20, release_by("lookup", 1002)).function, "refresh");
  EXPECT_EQ(history.add({1, 64}, 30, release_by("lookup", 1004)).function, "refresh");
  EXPECT_EQ(history.add({1, 64}, 999, release_by("lookup", 1006)).function, "lookup");
}

TEST(LockHistory, KeepsLocksAndProcessesApart) {
  LockHistory history;
  EXPECT_EQ(history.add({1, 64}, 10, release_by("refresh", 1000)).function, "refresh");
  EXPECT_EQ(history.add({1, 128}, 10, release_by("log", 1002)).function, "log");
  EXPECT_EQ(history.add({2, 64}, 10, release_by("other", 1004)).function, "other");
}

TEST(LockHistory, PassesOverAReleaseAfterTheWaitsOwn) {
  LockHistory history;
  EXPECT_EQ(history.add({1, 64}, 10, release_by("late", 1000)).function, "late");
  EXPECT_EQ(history.add({1, 64}, 10, release_by("early", 20)).function, "early");
  EXPECT_EQ(history.add({1, 64}, 2000, release_by("before the wait", 500)).function, "before the wait");
}

}  // namespace
}  // namespace regprof
