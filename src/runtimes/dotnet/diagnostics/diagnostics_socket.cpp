#include "runtimes/dotnet/diagnostics/diagnostics_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <unordered_set>

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "base/text/text.h"
#include "base/text/utf16.h"

namespace regprof::dotnet {
namespace {

constexpr std::string_view kIpcMagic = "DOTNET_IPC_V1";
/// The magic and its NUL, the size of the whole message, the command set, the command, and two spare bytes.
constexpr std::size_t kIpcHeaderBytes = 20;

/// A count of UTF-16 units, and those units.
std::string read_ipc_text(ByteReader& in) {
  ByteReader units(in.bytes(2 * std::uint64_t{in.u32()}), std::endian::little);
  return read_utf16(units);
}

}  // namespace

std::optional<Reply> parse_reply(Bytes bytes) {
  constexpr std::uint8_t kServerCommandSet = 0xff;
  ByteReader in(bytes, std::endian::little);
  const std::string_view magic = in.padded_string(kIpcMagic.size() + 1);
  const std::size_t size = in.u16();
  const std::uint8_t command_set = in.u8();
  const std::uint8_t status = in.u8();
  in.skip(2);
  if (!in.ok()) return std::nullopt;
  if (magic != kIpcMagic || size < kIpcHeaderBytes || command_set != kServerCommandSet) return Reply{};
  const Bytes payload = in.bytes(size - kIpcHeaderBytes);
  return in.ok() ? std::optional(Reply{status == 0, {payload.begin(), payload.end()}}) : std::nullopt;
}

std::optional<RuntimeVersion> parse_runtime_version(Bytes payload) {
  ByteReader in(payload, std::endian::little);
  in.skip(24);  // the pid and a cookie
  // The command line, the system, the architecture and the main assembly.
  for (int skipped = 0; skipped < 4; ++skipped) read_ipc_text(in);
  const std::string text = read_ipc_text(in);
  const std::vector<std::string_view> parts = split(std::string_view(text).substr(0, text.find_first_of("-+")), '.');
  std::array<unsigned, 3> numbers{};
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    const std::optional<std::uint64_t> number = index < parts.size() ? parse_unsigned(parts[index]) : std::nullopt;
    if (!number) return std::nullopt;
    numbers[index] = static_cast<unsigned>(*number);
  }
  return RuntimeVersion{numbers[0], numbers[1], numbers[2]};
}

std::optional<Reply> Request::wait(std::chrono::milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + timeout;
  while (true) {
    if (std::optional<Reply> reply = parse_reply(received_)) return reply;
    std::array<std::byte, 4096> block;
    const ssize_t count = recv(connection_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return Reply{};
    if (count > 0) {
      received_.insert(received_.end(), block.begin(), block.begin() + count);
      continue;
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return std::nullopt;
    pollfd readable{.fd = connection_.get(), .events = POLLIN};
    poll(&readable, 1, static_cast<int>(left.count()));
  }
}

std::pair<FileDescriptor, ByteBuffer> Request::take_stream() && {
  const std::size_t size = kIpcHeaderBytes + parse_reply(received_).value_or(Reply{}).payload.size();
  received_.erase(received_.begin(), received_.begin() + static_cast<std::ptrdiff_t>(std::min(size, received_.size())));
  fcntl(connection_.get(), F_SETFL, 0);
  return {std::move(connection_), std::move(received_)};
}

std::optional<DiagnosticsSocket> DiagnosticsSocket::find(const ProcessFolder& process,
                                                         std::span<const ProcessFolder::OpenFile> files) {
  // Containers can share a folder and have the same pids, so a socket's name does not tell whose it is.
  std::unordered_set<std::string_view> paths;
  for (const ProcessFolder::OpenFile& file : files) paths.insert(file.path);
  const std::string table = read_file(process.path_of("net/unix")).value_or("");
  for (std::string_view line : split(table, '\n')) {
    constexpr std::string_view kListening = "00010000";
    std::array<std::string_view, 7> fields;  // Num RefCount Protocol Flags Type St Inode, and then the path
    for (std::string_view& field : fields) field = take_word(line);
    if (fields[3] != kListening || !paths.contains(fmt::format("socket:[{}]", fields[6]))) continue;

    // dotnet-diagnostic-PID-STARTTIME-socket
    const std::vector<std::string_view> name = split(base_name(line), '-');
    if (name.size() != 5 || name[0] != "dotnet" || name[1] != "diagnostic" || name[4] != "socket") continue;
    const std::optional<std::uint64_t> own_pid = parse_unsigned(name[2]);
    FileDescriptor located = process.locate(std::string(line));
    if (own_pid && located)
      return DiagnosticsSocket(std::move(located), process.pid(), static_cast<std::uint32_t>(*own_pid));
  }
  return std::nullopt;
}

std::optional<Request> DiagnosticsSocket::send(Command command, Bytes payload) {
  FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}", located_.get());
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      static_cast<std::uint32_t>(peer.pid) != pid_) {
    return std::nullopt;
  }
  user_ = peer.uid;

  ByteBuffer message;
  ByteWriter out(message, std::endian::little);
  out.c_string(kIpcMagic);
  out.u16(static_cast<std::uint16_t>(kIpcHeaderBytes + payload.size()));
  out.u8(static_cast<std::uint8_t>(static_cast<unsigned>(command) >> 8));
  out.u8(static_cast<std::uint8_t>(command));
  out.u16(0);
  out.bytes(payload);
  if (::send(connection.get(), message.data(), message.size(), MSG_NOSIGNAL) != std::ssize(message))
    return std::nullopt;
  return Request(std::move(connection));
}

}  // namespace regprof::dotnet
