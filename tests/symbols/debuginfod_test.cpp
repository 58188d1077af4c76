#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <thread>

#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

/// Debian's server listens on every interface, so the calling thread and its children get a network that has only
/// loopback.
bool enter_private_network() {
  if (unshare(CLONE_NEWNET) != 0) return false;
  const FileDescriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::memcpy(loopback.ifr_name, "lo", 3);
  loopback.ifr_flags = IFF_UP;
  return ioctl(control.get(), SIOCSIFFLAGS, &loopback) == 0;
}

class DebugServer : public NamingTest {
 protected:
  void expect_names_from_server(const TrueInlineStack& truth, const BuildId& build_id) {
    const Subprocess server({"debuginfod", "-vvv", "-p", "8002", "-d", ":memory:", "-F", folder / "served"});
    ASSERT_TRUE(server.wait_for_output("atype=ED")) << "its log line for a file with code and debug info";
    const ScopedVariable urls("DEBUGINFOD_URLS", "http://127.0.0.1:8002");

    ModuleStore live({.live = true}, session.info, session.messages.diagnostics);
    EXPECT_EQ(live.module_for({.path = app, .build_id = build_id}).debug_elf(), nullptr)
        << "a recorder never downloads";
    EXPECT_EQ(session.stack_at(session.frame_in(app, truth.call_offset, build_id)), truth.stack) << "stripped";
    EXPECT_EQ(session.stack_at(session.frame_in("/gone", truth.call_offset, build_id)), truth.stack) << "missing";
    EXPECT_EQ(session.frame_in("/unknown", 0, BuildId(bytes_of("not on the server"))).module->elf(), nullptr);
    EXPECT_EQ(session.messages.text, "");
    EXPECT_TRUE(mentions(session.messages.progress, "the debug info of app")) << session.messages.progress;
  }

  ScopedVariable cache{"DEBUGINFOD_CACHE_PATH", folder / "cache"};
  ScopedVariable no_proxy{"no_proxy", "*"};
};

TEST_F(DebugServer, GivesDebugFilesAndBinaries) {
  REQUIRE_PROGRAM("debuginfod");
  shell(folder, inlined_build("gcc -g") + "mkdir served; cp app served; strip app");
  bool has_network = false;
  std::thread([&] {
    has_network = enter_private_network();
    if (has_network) expect_names_from_server(TrueInlineStack(app), ElfFile::open(app)->build_id());
  }).join();
  if (!has_network) GTEST_SKIP() << "may not make a network namespace";
}

TEST_F(DebugServer, ThatNeverAnswersIsWaitedForOnce) {
  const FileDescriptor silent(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(silent.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(silent.get(), 8), 0);
  ASSERT_EQ(getsockname(silent.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const ScopedVariable urls("DEBUGINFOD_URLS", fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)));
  const ScopedVariable limit("DEBUGINFOD_TIMEOUT", "1");

  EXPECT_EQ(session.frame_in("/first", 0, BuildId(bytes_of("first build id"))).module->elf(), nullptr);
  EXPECT_EQ(session.frame_in("/second", 0, BuildId(bytes_of("second build id"))).module->elf(), nullptr);
  EXPECT_TRUE(mentions(session.messages.text, "debuginfod gave no answer for first")) << session.messages.text;
  EXPECT_FALSE(mentions(session.messages.text + session.messages.progress, "for second"));
}

}  // namespace
}  // namespace regprof::test
