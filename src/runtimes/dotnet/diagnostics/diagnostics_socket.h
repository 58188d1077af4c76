#pragma once

// The runtime listens on a Unix socket in its temporary folder. A connection carries one command and its reply, and the
// runtime takes one connection at a time.

#include <sys/types.h>

#include <chrono>
#include <compare>
#include <optional>
#include <span>

#include "runtimes/dotnet/process_folder.h"

namespace regprof::dotnet {

/// The command set, and the command in it.
enum class Command : std::uint16_t {
  stop_tracing = 0x0201,
  collect_tracing_2 = 0x0203,
  collect_tracing_4 = 0x0205,
  process_info_2 = 0x0404,
  enable_perf_map = 0x0405,
  disable_perf_map = 0x0406,
};

inline constexpr std::chrono::milliseconds kReplyTimeout{1000};
/// For a command that has the runtime list all its methods.
inline constexpr std::chrono::milliseconds kListingTimeout{2000};

struct Reply {
  bool is_ok = false;
  /// For an error, its HRESULT.
  ByteBuffer payload;
};

/// None until `bytes` are a whole reply.
[[nodiscard]] std::optional<Reply> parse_reply(Bytes bytes);

struct RuntimeVersion {
  unsigned major_number = 0;
  unsigned minor_number = 0;
  unsigned patch_number = 0;

  auto operator<=>(const RuntimeVersion&) const = default;
};

/// From the payload of a reply to `process_info_2`.
[[nodiscard]] std::optional<RuntimeVersion> parse_runtime_version(Bytes payload);

/// A command that has been sent. The runtime will carry it out, however long that takes.
class Request {
 public:
  explicit Request(FileDescriptor connection) : connection_(std::move(connection)) {}

  /// None if there is no reply yet. A connection that ends without one gives a reply that is not ok.
  [[nodiscard]] std::optional<Reply> wait(std::chrono::milliseconds timeout);
  /// After a good reply: the connection, which blocks from now on, and what has come behind the reply.
  [[nodiscard]] std::pair<FileDescriptor, ByteBuffer> take_stream() &&;

 private:
  FileDescriptor connection_;
  ByteBuffer received_;
};

class DiagnosticsSocket {
 public:
  /// The one that the process itself listens on. `files` are those that it has open.
  [[nodiscard]] static std::optional<DiagnosticsSocket> find(const ProcessFolder& process,
                                                             std::span<const ProcessFolder::OpenFile> files);

  /// It never blocks. None, with nothing sent, if that fails or if another process answers at the socket's path.
  [[nodiscard]] std::optional<Request> send(Command command, Bytes payload = {});

  /// The process's pid in its own namespace.
  [[nodiscard]] std::uint32_t own_pid() const { return own_pid_; }
  /// Who the process runs as. Known once a command has been sent.
  [[nodiscard]] uid_t user() const { return user_; }

 private:
  DiagnosticsSocket(FileDescriptor located, std::uint32_t pid, std::uint32_t own_pid)
      : located_(std::move(located)), pid_(pid), own_pid_(own_pid) {}

  FileDescriptor located_;
  std::uint32_t pid_;
  std::uint32_t own_pid_;
  uid_t user_ = 0;
};

}  // namespace regprof::dotnet
