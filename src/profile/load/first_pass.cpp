#include "profile/load/first_pass.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/read/input/byte_stream.h"
#include "stream/sample_stream.h"

namespace regprof {
namespace {

/// None for what can be read twice, and for what opening it as a recording will refuse.
FileDescriptor open_if_read_once(const std::string& path) {
  if (path == "-") return FileDescriptor(isatty(STDIN_FILENO) != 0 ? -1 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
  struct stat status{};
  const bool is_fifo = stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
  return FileDescriptor(is_fifo ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
}

FileDescriptor scratch_copy_of(FileDescriptor pipe) {
  FileDescriptor copy = open_scratch_file();
  const std::unique_ptr<ByteStream> stream = stream_of(std::move(pipe));
  ByteBuffer block(std::size_t{1} << 20);
  while (const std::size_t count = stream->read(block)) {
    if (write_all(copy.get(), Bytes(block).first(count))) continue;
    throw Error(fmt::format("no room for the copy of the pipe that --during needs: {}", errno_text(errno)),
                "Set TMPDIR to a folder with more space, or save it as a file first.");
  }
  return copy;
}

/// The filters that say which threads and times are of interest also narrow the calls that are ranked.
FilterSpec origin_filters_of(const FilterSpec& filter) {
  return {.pids = filter.pids,
          .tids = filter.tids,
          .times = filter.times,
          .elapsed = filter.elapsed,
          .dates = filter.dates,
          .comms = filter.comms};
}

}  // namespace

FirstPass::FirstPass(const std::vector<std::string>& paths, const StreamOptions& options, const FilterSpec& filter,
                     Diagnostics& diagnostics)
    : paths_(paths) {
  if (filter.during.empty()) return;
  calls_ = std::make_unique<ChosenCalls>(filter.during);
  StreamOptions quick = options;
  quick.symbolize = filter.during.observer != nullptr;
  quick.symbols.lines = false;
  SampleFilter origins(filter.during.slowest ? origin_filters_of(filter) : FilterSpec{});
  for (std::string& path : paths_) {
    if (FileDescriptor pipe = open_if_read_once(path))
      path = fmt::format("/proc/self/fd/{}", copies_.emplace_back(scratch_copy_of(std::move(pipe))).get());
    const std::unique_ptr<SampleStream> stream = open_samples(path, quick, diagnostics);
    origins.begin_recording(stream->info());
    calls_->begin_recording(stream->info());
    while (const Sample* sample = stream->next()) {
      if (origins.accepts(*sample)) calls_->add(*sample);
    }
  }
  calls_->choose(diagnostics);
}

}  // namespace regprof
