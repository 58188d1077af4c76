#include "doctor/test_process.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "doctor/experiment.h"

namespace regprof::doctor {
namespace {

/// MFD_EXEC, from Linux 6.3.
constexpr unsigned kExecutableMemoryFile = 0x10;

EarlyFinding cannot(std::string_view action, int error) {
  return {Status::untestable, fmt::format("cannot {}: {}", action, errno_text(error))};
}

FileDescriptor executable_in_memory(Bytes image) {
  FileDescriptor file(memfd_create("regprof-doctor", MFD_CLOEXEC | kExecutableMemoryFile));
  if (!file && errno == EINVAL) file = FileDescriptor(memfd_create("regprof-doctor", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), image)) throw cannot("put a test program in memory", errno);
  return file;
}

[[noreturn]] void exec_test_program(int file, int socket, int cpu, pid_t parent) {
  // A test program spins for ever, so it must not outlive us, nor run long while we are stopped.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
  const rlimit seconds{2, 2};
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CPU, &seconds);
  setrlimit(RLIMIT_CORE, &no_core);
  cpu_set_t cpus{};
  if (cpu >= 0) CPU_SET(static_cast<std::size_t>(cpu), &cpus);

  char go = 0;
  if (read(socket, &go, 1) != 1) _exit(1);
  std::array<char, 16> name{"regprof-doctor"};
  const std::array<char*, 2> arguments{name.data(), nullptr};
  if (cpu < 0 || sched_setaffinity(0, sizeof cpus, &cpus) == 0) fexecve(file, arguments.data(), &arguments.back());
  const int error = errno;
  send(socket, &error, sizeof error, MSG_NOSIGNAL);
  _exit(1);
}

}  // namespace

TestProcess::TestProcess(const TestProgram& program, int cpu)
    : abi_(program.abi), file_(executable_in_memory(program.image)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw cannot("start a child", errno);
  socket_ = FileDescriptor(ends[0]);
  const FileDescriptor childs_end(ends[1]);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw cannot("start a child", errno);
  if (pid_ == 0) exec_test_program(file_.get(), childs_end.get(), cpu, parent);
}

TestProcess::~TestProcess() {
  // If we were started with SIGCHLD ignored, a child that has ended is gone, and its pid is not ours to signal.
  if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::string TestProcess::path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

void TestProcess::release() const { send(socket_.get(), "", 1, MSG_NOSIGNAL); }

void TestProcess::require_alive() const {
  siginfo_t end{};
  if (waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0) return;
  if (int error = 0; recv(socket_.get(), &error, sizeof error, MSG_DONTWAIT) == sizeof error) {
    if (error != ENOEXEC) throw cannot("run a test program from memory", error);
    throw EarlyFinding(Status::untestable, fmt::format("this kernel or CPU runs no {} programs", name(abi_)));
  }
  throw EarlyFinding(Status::untestable, fmt::format("the {} test program ended early ({} {})", name(abi_),
                                                     end.si_code == CLD_EXITED ? "status" : "signal", end.si_status));
}

std::uint64_t TestProcess::cpu_time_ns() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

}  // namespace regprof::doctor
