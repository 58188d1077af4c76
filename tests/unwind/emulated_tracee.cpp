#include <sys/socket.h>
#include <sys/un.h>

#include <sstream>
#include <stdexcept>

#include "support/paths.h"
#include "support/subprocess.h"
#include "unwind/tracee.h"

namespace regprof::test {
namespace {

constexpr std::uint64_t kArm32GuestBase = std::uint64_t{1} << 36;

std::string in_hex(std::uint64_t value) { return (std::ostringstream() << std::hex << value).str(); }

Arguments emulator_command(const std::string& program, Abi abi, const std::string& socket) {
  if (abi == Abi::arm64) {
    return {
        "env", "-i",   "qemu-aarch64", "-cpu", "max,sve=off,sme=off,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu",
        "-g",  socket, program};
  }
  return {"env", "-i",   "qemu-arm", "-B", "0x" + in_hex(kArm32GuestBase), "-L", "/usr/arm-linux-gnueabihf",
          "-g",  socket, program};
}

class EmulatedTracee final : public Tracee {
 public:
  EmulatedTracee(const std::string& program, Abi abi)
      : abi_(abi),
        emulator_(emulator_command(program, abi, folder_ / "gdb")),
        socket_(socket(AF_UNIX, SOCK_STREAM, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    (folder_ / "gdb").copy(address.sun_path, sizeof address.sun_path - 1);
    for (int tries = 0; connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0; ++tries) {
      if (tries == 6000) throw std::runtime_error("the emulator did not open its gdb stub");
      usleep(10'000);
    }
    ask("?");
  }

  Stop step() override {
    const std::string delivered = std::exchange(pending_signal_, "");
    const std::string reply = ask(delivered.empty() ? "vCont;s" : "vCont;S" + delivered);
    if (!reply.starts_with('T') && !reply.starts_with('S')) return Stop::exited;
    if (reply.substr(1, 2) == "05") return delivered.empty() ? Stop::stepped : Stop::entered_handler;
    pending_signal_ = reply.substr(1, 2);
    return Stop::signal_is_pending;
  }

  void run_to(Address address) override {
    ask("Z0," + in_hex(address.value) + ",4");
    ask("c");
    ask("z0," + in_hex(address.value) + ",4");
  }

  RegisterSet registers() override {
    const std::string reply = ask("g");
    RegisterSet set(abi_);
    const std::size_t digits = std::size_t{2} * set.info().pointer_bytes;
    const auto little_endian = [&](std::size_t at) {
      return __builtin_bswap64(std::stoull(reply.substr(at, digits), nullptr, 16)) >> (64 - 4 * digits);
    };
    for (Register reg = 0; reg <= set.info().pc; ++reg) set.set(reg, little_endian(reg * digits));
    // The CPSR comes last.
    is_thumb_ = abi_ == Abi::arm32 && (little_endian(reply.size() - digits) & 0x20) != 0;
    return set;
  }

  [[nodiscard]] bool is_in_thumb_mode() const override { return is_thumb_; }
  [[nodiscard]] pid_t pid() const override { return emulator_.pid(); }
  [[nodiscard]] std::uint64_t memory_base() const override { return abi_ == Abi::arm32 ? kArm32GuestBase : 0; }

 private:
  /// One exchange of gdb's remote protocol. The reply is empty once the emulator has gone.
  std::string ask(const std::string& command) {
    unsigned checksum = 0;
    for (const char c : command) checksum += static_cast<unsigned char>(c);
    const std::string packet = "+$" + command + "#" + in_hex(0x100 | (checksum & 0xff)).substr(1);
    send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
    std::string reply;
    std::array<char, 2048> buffer{};
    while (reply.size() < 3 || reply[reply.size() - 3] != '#') {
      const ssize_t size = read(socket_.get(), buffer.data(), buffer.size());
      if (size <= 0) return "";
      reply.append(buffer.data(), static_cast<std::size_t>(size));
    }
    const std::size_t start = reply.find('$') + 1;
    return reply.substr(start, reply.size() - 3 - start);
  }

  Abi abi_;
  TempDir folder_;
  Subprocess emulator_;
  FileDescriptor socket_;
  std::string pending_signal_;
  bool is_thumb_ = false;
};

}  // namespace

std::unique_ptr<Tracee> trace_in_emulator(const std::string& program, Abi abi) {
  return std::make_unique<EmulatedTracee>(program, abi);
}

}  // namespace regprof::test
