#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "unwind/tracee.h"

namespace regprof::test {

#ifdef __x86_64__
namespace {

class NativeTracee final : public Tracee {
 public:
  NativeTracee(const std::string& program, Abi abi) : abi_(abi), pid_(fork()) {
    if (pid_ == 0) {
      ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      const std::array<char*, 1> no_environment{};
      execle(program.c_str(), program.c_str(), nullptr, no_environment.data());
      _exit(127);
    }
    wait_for_stop();
  }

  ~NativeTracee() override {
    if (has_exited_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  Stop step() override {
    const long delivered = std::exchange(pending_signal_, 0);
    ptrace(PTRACE_SINGLESTEP, pid_, nullptr, delivered);
    const int signal = wait_for_stop();
    if (has_exited_) return Stop::exited;
    if (signal == SIGTRAP) return delivered != 0 ? Stop::entered_handler : Stop::stepped;
    pending_signal_ = signal;
    return Stop::signal_is_pending;
  }

  void run_to(Address address) override {
    const long original = ptrace(PTRACE_PEEKTEXT, pid_, address.value, nullptr);
    ptrace(PTRACE_POKETEXT, pid_, address.value, (original & ~0xffL) | 0xcc);
    ptrace(PTRACE_CONT, pid_, nullptr, nullptr);
    wait_for_stop();
    ptrace(PTRACE_POKETEXT, pid_, address.value, original);
    ptrace(PTRACE_POKEUSER, pid_, offsetof(user_regs_struct, rip), address.value);
  }

  RegisterSet registers() override {
    user_regs_struct r{};
    ptrace(PTRACE_GETREGS, pid_, nullptr, &r);
    const std::array wide{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
    const std::array narrow{r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.rip};
    RegisterSet set(abi_);
    for (Register reg = 0; reg <= set.info().pc; ++reg) set.set(reg, abi_ == Abi::x86_64 ? wide[reg] : narrow[reg]);
    return set;
  }

  [[nodiscard]] pid_t pid() const override { return pid_; }

 private:
  int wait_for_stop() {
    int status = 0;
    has_exited_ = waitpid(pid_, &status, 0) != pid_ || !WIFSTOPPED(status);
    return WSTOPSIG(status);
  }

  Abi abi_;
  pid_t pid_;
  long pending_signal_ = 0;
  bool has_exited_ = false;
};

}  // namespace

std::unique_ptr<Tracee> trace_natively(const std::string& program, Abi abi) {
  return std::make_unique<NativeTracee>(program, abi);
}
#else
std::unique_ptr<Tracee> trace_natively(const std::string&, Abi) { return nullptr; }
#endif

}  // namespace regprof::test
