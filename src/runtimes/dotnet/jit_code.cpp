#include "runtimes/dotnet/jit_code.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text/quantity.h"

namespace regprof::dotnet {
namespace {

constexpr std::string_view kCodeFileName = "/memfd:doublemapper";
constexpr std::uint64_t kCheckIntervalNs = 100'000'000;

}  // namespace

void JitCode::catch_up(std::uint64_t time_ns) {
  sample_ns_ = time_ns;
  methods_.advance_to(time_ns);
  // Samples come in batches, some time after they were taken, so this reads about once for each batch.
  if (time_ns <= read_ns_) return;
  read_log();
  if (read_ns_ < next_look_ns_) return;
  next_look_ns_ = read_ns_ + kCheckIntervalNs;
  if (!log_ || log_->was_closed()) open_log();
}

void JitCode::settle(Address address, bool is_in_method) {
  constexpr std::chrono::milliseconds kPause{5};
  // The thread that has compiled a method lets the others run it just before it announces it.
  constexpr std::chrono::milliseconds kLongestPreemption{100};
  constexpr std::size_t kMostSettled = 100'000;
  while (has_all_methods()) {
    const JitMethod* method = methods_.find(address);
    if (method != nullptr ? !method->is_dynamic : without_method_.contains(address)) return;
    const std::chrono::nanoseconds delay =
        std::max(log_->delay(), is_in_method && method == nullptr ? kLongestPreemption : std::chrono::milliseconds{});
    if (delay.count() == 0) return;
    if (read_ns_ >= sample_ns_ + static_cast<std::uint64_t>(delay.count())) {
      if (without_method_.size() == kMostSettled) without_method_.clear();
      if (method == nullptr) without_method_.insert(address);
      return;
    }
    std::this_thread::sleep_for(kPause);
    read_log();
  }
}

void JitCode::open_log() {
  if (!code_file_ && failed_attempts_ == 0) {
    const std::vector<ProcessFolder::OpenFile> files = process_.open_files();
    const auto found = std::ranges::find_if(files, [](const auto& one) { return one.path.starts_with(kCodeFileName); });
    if (found != files.end()) code_file_ = process_.reopen(*found);
  }
  log_.reset();
  try {
    log_ = open_code_log(process_);
    failure_.reset();
    failed_attempts_ = 0;
    read_log();
  } catch (const CodeLog::Unavailable& error) {
    failure_ = error;
    // An attempt can take seconds, so they get rare.
    constexpr unsigned kMostDoublings = 10;
    const std::uint64_t now_ns = monotonic_ns();
    next_look_ns_ =
        now_ns + (std::max(now_ns - read_ns_, kCheckIntervalNs) << std::min(++failed_attempts_, kMostDoublings));
  } catch (const Error& error) {
    failure_ = error;
    next_look_ns_ = UINT64_MAX;
  }
}

void JitCode::read_log() {
  read_ns_ = monotonic_ns();
  if (!log_) return;
  try {
    std::vector<JitMethod> methods = log_->read();
    const std::uint64_t after_ns = monotonic_ns();
    for (JitMethod& method : methods) has_replaced_ |= methods_.add(std::move(method), after_ns);
  } catch (const Error& error) {
    log_.reset();
    failure_ = error;
    next_look_ns_ = UINT64_MAX;
  }
}

void JitCode::explain_missing_name() {
  if (!failure_) return;
  const bool was_too_late = next_look_ns_ != UINT64_MAX && !process_.is_running();
  if (was_too_late) {
    failure_ = Error("it ended before regprof could ask for them", "Start it with DOTNET_PerfMapEnabled=3.");
  }
  diagnostics_.warn(fmt::format("the methods that a .NET program compiles as it runs have no names: {}. {}",
                                failure_->what(), failure_->remedy()));
  failure_.reset();
}

ByteBuffer JitCode::read(const Mapping& mapping, Address address, std::size_t size) const {
  if (code_file_ && mapping.module != nullptr && mapping.module->path().starts_with(kCodeFileName)) {
    ByteBuffer bytes(size);
    const auto offset = static_cast<off_t>(mapping.offset_in_mapped_file(address).value);
    if (pread(code_file_.get(), bytes.data(), size, offset) == std::ssize(bytes)) return bytes;
  }
  return memory_.copy(address, size);
}

}  // namespace regprof::dotnet
