#include "runtimes/dotnet/diagnostics/event_log.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/byte_writer.h"
#include "runtimes/dotnet/diagnostics/nettrace.h"

namespace regprof::dotnet {
namespace {

/// A session's settings: for the JIT's events as they come, or else only for a rundown.
ByteBuffer session_request(Command command, bool is_rundown) {
  // An upper bound. The runtime allocates its buffers as it needs them.
  constexpr std::uint32_t kBufferMegabytes = 256;
  constexpr std::uint32_t kNettraceFormat = 1;
  constexpr std::uint64_t kJitKeyword = 0x10;
  constexpr std::uint64_t kEndRundownKeyword = 0x100;
  constexpr std::uint32_t kVerbose = 5;
  ByteBuffer payload;
  ByteWriter out(payload, std::endian::little);
  out.u32(kBufferMegabytes);
  out.u32(kNettraceFormat);
  if (command == Command::collect_tracing_4) {
    out.u64(is_rundown ? kJitKeyword | kEndRundownKeyword : 0);
    out.u8(0);  // no stacks
  } else {
    out.u8(is_rundown ? 1 : 0);
  }
  out.u32(1);  // providers
  out.u64(kJitKeyword);
  out.u32(kVerbose);
  out.u32(kRuntimeProvider.size() + 1);
  for (const char letter : kRuntimeProvider) out.u16(static_cast<std::uint16_t>(letter));
  out.u16(0);
  out.u32(0);  // no filter
  return payload;
}

}  // namespace

/// A thread takes the events as they come: the runtime cannot exit while it has some that nobody reads.
class EventLog::Session {
 public:
  Session(DiagnosticsSocket& socket, RuntimeVersion version, bool is_rundown) : socket_(socket) {
    const Command command = version.major_number >= 9 ? Command::collect_tracing_4 : Command::collect_tracing_2;
    std::optional<Request> request = socket.send(command, session_request(command, is_rundown));
    const std::optional<Reply> reply = request ? request->wait(kListingTimeout) : std::nullopt;
    if (!request || !reply || !reply->is_ok) {
      throw Unavailable("it starts no event session when asked to", "Start it with DOTNET_PerfMapEnabled=3.");
    }
    id_ = reply->payload;
    auto [connection, received] = std::move(*request).take_stream();
    connection_ = std::move(connection);
    thread_ = std::thread(&Session::take_events, this, std::move(received));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): fmt throws only for a wrong format, which would not compile.
  ~Session() {
    stop(kReplyTimeout);
    shutdown(connection_.get(), SHUT_RDWR);
    thread_.join();
  }

  /// Waits that long for the last events.
  void stop(std::chrono::milliseconds timeout) {
    if (has_ended() || std::exchange(is_stopped_, true)) return;
    const std::optional<Request> request = socket_.send(Command::stop_tracing, id_);
    std::unique_lock lock(mutex_);
    if (request) ended_.wait_for(lock, timeout, [this] { return has_ended_; });
  }

  [[nodiscard]] bool has_ended() {
    const std::lock_guard lock(mutex_);
    return has_ended_;
  }

  [[nodiscard]] std::vector<JitMethod> take_methods() {
    const std::lock_guard lock(mutex_);
    if (parser_.is_damaged()) throw Error("regprof cannot read its events", "Start it with DOTNET_PerfMapEnabled=3.");
    return std::exchange(methods_, {});
  }

  [[nodiscard]] bool is_whole() {
    const std::lock_guard lock(mutex_);
    return parser_.is_finished();
  }

 private:
  void take_events(ByteBuffer pending) {
    // Past this the session is given up, and the next sample starts another.
    constexpr std::size_t kMostWaitingMethods = 1'000'000;
    std::array<std::byte, 65536> block;
    for (ssize_t count = 0; count >= 0;) {
      pending.insert(pending.end(), block.begin(), block.begin() + count);
      {
        const std::lock_guard lock(mutex_);
        pending.erase(pending.begin(), pending.begin() + static_cast<std::ptrdiff_t>(parser_.parse(pending, methods_)));
        if (parser_.is_damaged() || parser_.is_finished() || methods_.size() > kMostWaitingMethods) break;
      }
      count = recv(connection_.get(), block.data(), block.size(), 0);
      if (count <= 0) count = count < 0 && errno == EINTR ? 0 : -1;
    }
    // The runtime ends a session that it cannot write to.
    shutdown(connection_.get(), SHUT_RDWR);
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    ended_.notify_one();
  }

  DiagnosticsSocket& socket_;
  ByteBuffer id_;
  FileDescriptor connection_;
  bool is_stopped_ = false;

  /// Guards the three after `ended_`.
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  NettraceParser parser_;
  std::vector<JitMethod> methods_;
  std::thread thread_;
};

EventLog::EventLog(const ProcessFolder& process, DiagnosticsSocket socket, RuntimeVersion version)
    : process_(process),
      socket_(std::move(socket)),
      live_(std::make_unique<Session>(socket_, version, false)),
      rundown_(std::make_unique<Session>(socket_, version, true)) {
  rundown_->stop(kListingTimeout);
}

EventLog::~EventLog() = default;

std::vector<JitMethod> EventLog::read() {
  if (!rundown_) {
    has_given_all_ = live_->has_ended();
    return live_->take_methods();
  }
  const bool is_whole = rundown_->is_whole();
  std::vector<JitMethod> methods = rundown_->take_methods();
  if (!is_whole) return methods;
  rundown_.reset();
  std::ranges::move(live_->take_methods(), std::back_inserter(methods));
  return methods;
}

std::chrono::milliseconds EventLog::delay() const {
  // The runtime sends its events every 100 ms, when its thread gets a CPU.
  return std::chrono::milliseconds(has_given_all_ ? 0 : 300);
}

bool EventLog::was_closed() {
  const bool was_cut_off = rundown_ && rundown_->has_ended() && !rundown_->is_whole();
  // A session also ends as the runtime shuts down, which then takes its socket away.
  return (live_->has_ended() || was_cut_off) && DiagnosticsSocket::find(process_, process_.open_files());
}

}  // namespace regprof::dotnet
