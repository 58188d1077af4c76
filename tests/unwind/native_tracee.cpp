#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "unwind/tracee.h"

namespace regprof::test {

#ifdef __x86_64__
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

class NativeTracee final : public Tracee {
 public:
  NativeTracee(std::vector<std::string> command, std::vector<std::string> environment, Abi abi)
      : abi_(abi), pid_(fork()) {
    if (pid_ == 0) {
      ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      execvpe(command[0].c_str(), pointers_to(command).data(), pointers_to(environment).data());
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

  runtime_memory find_runtimes() override {
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, pid_, nullptr, &registers);
    runtime_memory found{};
    find_runtime_memory(pid_, &registers, &found);
    return found;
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
  return std::make_unique<NativeTracee>(std::vector{program}, std::vector<std::string>{}, abi);
}

std::unique_ptr<Tracee> trace_command(std::vector<std::string> command, std::vector<std::string> environment) {
  return std::make_unique<NativeTracee>(std::move(command), std::move(environment), Abi::x86_64);
}
#else
std::unique_ptr<Tracee> trace_natively(const std::string&, Abi) { return nullptr; }
std::unique_ptr<Tracee> trace_command(std::vector<std::string>, std::vector<std::string>) { return nullptr; }
#endif

}  // namespace regprof::test
