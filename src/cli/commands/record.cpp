#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/os/file.h"
#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "cli/commands/commands.h"
#include "cli/messages.h"
#include "cli/options/capture_options.h"
#include "cli/options/jobs_option.h"
#include "cli/options/label_options.h"
#include "cli/options/push_options.h"
#include "record/recorder.h"

namespace regprof {
namespace {

/// A command's own output would corrupt a recording that goes to standard output, so it goes to standard error, as
/// under perf. Returns what was standard output, if `path` means that.
FileDescriptor take_standard_output(const std::string& path) {
  if (path != "-" && path != "/dev/stdout" && path != "/dev/fd/1") return {};
  if (isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a recording is binary, and standard output is a terminal", "Name a file with -o, or use a pipe.");
  }
  FileDescriptor taken(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  if (taken) dup2(STDERR_FILENO, STDOUT_FILENO);
  return taken;
}

/// If `path` ends in a slash, rotated files go into that folder, which is made if need be.
void name_file_in_folder(std::string& path, Diagnostics& diagnostics) {
  if (!path.ends_with('/')) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
      diagnostics.notice(fmt::format("the files go beside the folder {0}; `-o {0}/` puts them into it", path));
    return;
  }
  if (mkdir(path.c_str(), 0777) == 0) {
    std::ignore =
        lchown(path.c_str(), sudo_id("SUDO_UID").value_or(geteuid()), sudo_id("SUDO_GID").value_or(getegid()));
  }
  path += "regprof.data";
}

/// A shell leaves a loop at Ctrl-C only if the signal killed its child. An exit status is not enough.
void die_of_interrupt() {
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

class RecordCommand final : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{
        .name = "record",
        .summary = "Sample a command or running processes",
        .description =
            "Samples a command with all its threads and children, or a target that already runs. Stacks are "
            "unwound while recording, so the program needs no frame pointers and its stack bytes never "
            "reach the disk. The exit status is the command's, or 1 if that is 0 and the recording, a push or an "
            "--on-rotate command failed.",
        .options = output_options(),
        .examples = {{"regprof record -- ./app --input big.txt", "Profile a program from start to end."},
                     {"regprof record -p 1234 --duration 10s", "Profile a running process for ten seconds."},
                     {"sudo regprof record --off-cpu -- ./app", "See where threads wait as well as where they run."},
                     {"regprof record --call malloc -- ./app", "Record each call of malloc, with its arguments."},
                     {"regprof record --heap -- ./app", "See what allocates, what holds the peak, and what leaks."},
                     {"regprof record -p 1234 --rotate 1m --keep 60", "Always have the last hour."},
                     {"sudo regprof record -a -F 19 --rotate 1m --keep-for 7d -o profiles/",
                      "Keep a week of the whole machine."},
                     {"sudo regprof record -a -F 19 --rotate 1m --keep 10 --push clickhouse://db:8123/profiles",
                      "Send the whole machine to a store."}}};
    spec.add(push_.options());
    spec.add(flags_.options());
    spec.add({jobs_option(options_.jobs)});
    return spec;
  }

  int run(Console& console) override {
    if (!flags_.listing.empty()) {
      console.out.write(flags_.listing);
      return 0;
    }
    check_rotation();
    if (options_.rotation.interval.count() != 0) name_file_in_folder(options_.path, console.diagnostics);
    if (is_quiet_) console.messages.show_only_problems();
    if (!flags_.capture.target.command.empty()) console.messages.share_terminal();
    if (asks_for_compression_) {
      console.diagnostics.notice(
          "-z changes nothing: perf needs it for stack bytes, which regprof unwinds at once. A file that zstd or gzip "
          "has compressed afterwards opens as it is.");
    }
    options_.capture = flags_.capture;
    options_.command_line = console.arguments;
    push_.attach(options_, console.diagnostics);
    const FileDescriptor output = take_standard_output(options_.path);
    if (output) options_.path = fmt::format("/dev/fd/{}", output.get());
    RecorderSummary summary = record_to_file(options_, console.diagnostics);
    if (output) summary.path = "standard output";
    report(summary, console.diagnostics);
    if (summary.hook_failure) console.messages.show(*summary.hook_failure);
    const std::optional<Error> push_failure = push_.finish();
    if (push_failure) console.messages.show(*push_failure);
    if (summary.was_signalled && summary.exit_status == 128 + SIGINT) die_of_interrupt();
    return summary.exit_status == 0 && (summary.hook_failure || push_failure) ? 1 : summary.exit_status;
  }

 private:
  std::vector<Option> output_options() {
    RotationOptions& rotation = options_.rotation;
    const auto set_interval = [&rotation](const std::string& value) {
      rotation.interval = parse_duration(value);
      if (rotation.interval.count() == 0) throw UsageError("the time must be above zero", "Write a time such as 30s.");
    };
    const auto set_keep = [&rotation](const std::string& value) {
      rotation.keep = parse_count(value);
      if (rotation.keep == 0) throw UsageError("at least one file must be kept", "Leave --keep out to keep them all.");
    };
    const auto set_age = [&rotation](const std::string& value) {
      rotation.keep_for = parse_span(value);
      if (rotation.keep_for.count() == 0) throw UsageError("the time must be above zero", "Write a time such as 7d.");
    };
    const auto set_size = [&rotation](const std::string& value) {
      rotation.keep_bytes = parse_size(value);
      if (rotation.keep_bytes == 0) throw UsageError("the size must be above zero", "Write a size such as 2G.");
    };
    return {
        text_option("-o,--output", "FILE",
                    "Where to write. The default is regprof.data; the previous file becomes FILE.old.", options_.path),
        {"--rotate", "TIME",
         "Start a new file this often. Each is named FILE.TIMESTAMP and stands alone. A FILE that ends in a slash is a "
         "folder.",
         set_interval},
        {"--keep", "N",
         fmt::format(
             "With --rotate, keep only the last N finished files, and up to {} whose --on-rotate command failed.",
             Rotation::kMostUnarchivedFiles),
         set_keep},
        {"--keep-for", "TIME",
         "With --rotate, remove files older than this, such as 7d. Those of earlier runs count too.", set_age},
        {"--keep-size", "SIZE", "The same for the oldest files, once all take more than this, such as 2G.", set_size},
        text_option(
            "--on-rotate", "COMMAND",
            "With --rotate, run this shell command on each finished file, whose name is its last argument, or $1.",
            rotation.command),
        new_label_option("Keep a label in the recording. It travels to pprof.", options_.labels),
        {"-z,--compression-level", "N", "Accepted for perf's sake. A recording is small without compression.",
         [this](const std::string&) { asks_for_compression_ = true; }, Arity::optional},
        flag_option("-q,--quiet", "Print only warnings and errors.", is_quiet_)};
  }

  void check_rotation() const {
    const RotationOptions& rotation = options_.rotation;
    if (rotation.interval.count() == 0 && (rotation.keep != 0 || !rotation.command.empty())) {
      throw UsageError("--keep and --on-rotate need --rotate", "Add --rotate TIME.");
    }
    if (rotation.interval.count() == 0 && rotation.removes_files())
      throw UsageError("--keep-for and --keep-size need --rotate", "Add --rotate TIME.");
    if (rotation.interval.count() != 0 && options_.path == "-") {
      throw UsageError("standard output cannot be rotated", "Give -o a file's name.");
    }
  }

  static void report(const RecorderSummary& summary, Diagnostics& diagnostics) {
    const std::string where =
        summary.files == 1 ? summary.path : fmt::format("{} files, the last {}", summary.files, summary.path);
    diagnostics.notice(fmt::format("wrote {} ({}): {}", where, format_size(summary.bytes), describe_samples(summary)));
    if (summary.totals.throttles != 0) {
      diagnostics.warn("the kernel throttled the sampling, so some time has no samples. Lower the rate with -F.");
    }
    if (const CaptureFacts& facts = summary.capture; facts.last_rate_limit < facts.first_rate_limit) {
      diagnostics.warn(
          fmt::format("the kernel found the samples slow, and lowered its rate limit for the whole machine "
                      "to {}. `sudo sysctl kernel.perf_event_max_sample_rate={}` restores it.",
                      facts.last_rate_limit, facts.first_rate_limit));
    }
    const RecorderSummary::Stacks stacks = summary.worst_stacks();
    const bool misses_time = has_shortfall(summary.time, summary.capture);
    if (summary.totals.lost * 100 > summary.samples || stacks.whole_weight < stacks.weight / 10 * 9 || misses_time) {
      diagnostics.notice("'regprof audit' says what is missing, and what to do about it");
    }
  }

  CaptureFlags flags_;
  PushOptions push_;
  RecorderOptions options_{.jobs = default_jobs()};
  bool is_quiet_ = false;
  bool asks_for_compression_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace regprof
