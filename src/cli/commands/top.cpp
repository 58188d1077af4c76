#include <fcntl.h>
#include <unistd.h>

#include <deque>
#include <mutex>

#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "capture/session/live_session.h"
#include "cli/commands/commands.h"
#include "cli/options/capture_options.h"
#include "cli/options/label_options.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "profile/build/profile_builder.h"
#include "profile/timeline.h"
#include "report/report.h"
#include "report/report_parts.h"
#include "report/top_screen.h"
#include "stream/sample_stream.h"
#include "terminal/full_screen.h"

namespace regprof {
namespace {

struct TopOptions {
  std::uint64_t refresh_ns = 1'000'000'000;
  std::uint64_t window_ns = 10'000'000'000;
  bool inlines = true;
  bool native = false;
  /// The label whose values are the rows. Empty if functions are.
  std::string label_key;
  LabelPatterns labels;
  PageOptions page;
};

/// While it lives, standard streams that are terminals lead to /dev/null. A command that is forked meanwhile can
/// neither write over the table nor take its keys.
class HiddenTerminal {
 public:
  HiddenTerminal() {
    const FileDescriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      FileDescriptor copy(null && isatty(fd) != 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1);
      if (copy && dup2(null.get(), fd) == fd) saved_.emplace_back(fd, std::move(copy));
    }
  }
  HiddenTerminal(const HiddenTerminal&) = delete;
  HiddenTerminal& operator=(const HiddenTerminal&) = delete;
  ~HiddenTerminal() {
    for (const auto& [fd, copy] : saved_) dup2(copy.get(), fd);
  }

 private:
  std::vector<std::pair<int, FileDescriptor>> saved_;
};

/// Keeps messages off the full screen, and passes them on when it is destroyed.
class HeldMessages {
 public:
  explicit HeldMessages(Diagnostics& destination) : destination_(destination) {}
  HeldMessages(const HeldMessages&) = delete;
  HeldMessages& operator=(const HeldMessages&) = delete;
  ~HeldMessages() {
    for (const auto& [kind, text] : held_) {
      if (kind == Diagnostics::Kind::warning) destination_.warn(text);
      if (kind == Diagnostics::Kind::notice) destination_.notice(text);
    }
  }

  [[nodiscard]] Diagnostics& diagnostics() { return diagnostics_; }
  [[nodiscard]] std::string last_warning() {
    const std::scoped_lock lock(mutex_);
    return last_warning_;
  }

 private:
  Diagnostics& destination_;
  std::mutex mutex_;
  std::vector<std::pair<Diagnostics::Kind, std::string>> held_;
  std::string last_warning_;
  Diagnostics diagnostics_{[this](Diagnostics::Kind kind, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    if (kind != Diagnostics::Kind::progress) held_.emplace_back(kind, text);
    if (kind == Diagnostics::Kind::warning) last_warning_ = text;
  }};
};

/// Feeds a live session's samples to the screen, or without a terminal prints a table at each refresh.
class LiveTable {
 public:
  LiveTable(LiveSession& session, SampleStream& stream, const TopOptions& options, LabelFilter& filter,
            HeldMessages& messages, Console& console)
      : session_(session),
        stream_(stream),
        options_(options),
        filter_(filter),
        messages_(messages),
        console_(console) {}

  /// Until the session ends. Returns all that was sampled.
  Profile run() {
    builder_.begin_recording(session_.description(), stream_.info());
    stream_.set_observer({.on_record = [this](const Record& record, const Module*) {
      if (std::holds_alternative<Heartbeat>(record.body)) tick();
    }});
    if (FullScreen::is_available()) terminal_.emplace(console_.color);
    while (const Sample* sample = stream_.next()) {
      if (!sample->event->has_measure()) continue;
      const std::uint64_t now = monotonic_ns();
      if (filter_.accepts(sample->labels)) {
        recent_.push_back({now, sample->weight, builder_.add(*sample)});
      } else {
        ++filtered_out_;
      }
      // Heartbeats queue behind samples, so keys are also read here when there are many.
      if (now - last_tick_ns_ > kKeyDelayNs) tick();
    }
    terminal_.reset();
    builder_.end_recording(stream_.totals());
    Profile profile = builder_.take();
    profile.counts.filtered_out = filtered_out_;
    return profile;
  }

 private:
  static constexpr std::uint64_t kKeyDelayNs = 30'000'000;
  static constexpr FullScreen::Size kPrintedSize{120, 20};
  static constexpr std::size_t kMostPrintedColumns = 10'000;

  void tick() {
    const std::uint64_t now = last_tick_ns_ = monotonic_ns();
    const std::string input = terminal_ ? FullScreen::read_input() : "";
    // On a terminal the first tables come sooner, so that there is something to see at once.
    const std::uint64_t early_pause = std::max(last_update_ns_ - start_ns_, 100'000'000UL);
    bool is_due = now - last_update_ns_ >= std::min(options_.refresh_ns, terminal_ ? early_pause : UINT64_MAX);
    for (std::string_view keys = input; !keys.empty();) is_due |= screen_.press(take_key(keys));
    if (screen_.wants_to_quit()) return session_.stop();
    if (is_due) update(now);
    if (is_due || !input.empty() || (terminal_ && terminal_->needs_drawing())) draw();
  }

  void update(std::uint64_t now) {
    last_update_ns_ = now;
    while (!recent_.empty() && now - recent_.front().time_ns > options_.window_ns) recent_.pop_front();
    builder_.update_totals(stream_.totals());
    screen_.update(rows_of_samples(builder_.profile(), recent_), "last " + format_duration(options_.window_ns));
  }

  void draw() {
    std::vector<TextLine> header{{printable(session_.description())}, {sample_summary(builder_.profile())}};
    if (filtered_out_ != 0)
      header.back().text += fmt::format(", and {} that --label leaves out", format_count(filtered_out_));
    if (const std::string warning = messages_.last_warning(); !warning.empty()) {
      header.push_back({printable(warning), Ink::warning});
    }
    FullScreen::Size size = terminal_ ? FullScreen::size() : kPrintedSize;
    if (const std::size_t asked = options_.page.width.value_or(0); asked != 0)
      size.columns = std::min(asked, terminal_ ? size.columns : kMostPrintedColumns);
    std::vector<TextLine> lines = screen_.draw(header, size.columns, size.rows);
    if (terminal_) return terminal_->draw(lines);

    lines.pop_back();
    std::erase_if(lines, [](const TextLine& line) { return line.text.empty(); });
    lines.emplace_back();
    TextPage(console_.out, size.columns, false).lines(lines);
    console_.out.flush();
  }

  LiveSession& session_;
  SampleStream& stream_;
  const TopOptions& options_;
  LabelFilter& filter_;
  std::uint64_t filtered_out_ = 0;
  HeldMessages& messages_;
  Console& console_;
  ProfileBuilder builder_{{.folding = {.native = options_.native}}};
  TopScreen screen_{builder_.profile(), options_.label_key};
  /// Timed by their arrival.
  std::deque<TimedSample> recent_;
  std::optional<FullScreen> terminal_;
  std::uint64_t start_ns_ = monotonic_ns();
  std::uint64_t last_update_ns_ = start_ns_;
  std::uint64_t last_tick_ns_ = 0;
};

Option positive_time_option(std::string names, std::string help, std::uint64_t& nanoseconds) {
  const auto set = [&nanoseconds](const std::string& text) {
    nanoseconds = static_cast<std::uint64_t>(parse_duration(text).count());
    if (nanoseconds == 0) throw UsageError("the time must be above zero", "Write a time such as 2s.");
  };
  return {std::move(names), "TIME", std::move(help), set};
}

class TopCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"top", "Watch the hot functions live",
                     "Samples what `record` would, and shows a live table. The arrow keys select a function and Enter "
                     "opens its callers; s sorts, / filters, l groups by a label, p pauses and q quits. It writes no "
                     "file, and ends with a "
                     "report of the whole time. Without a terminal it prints a table at each refresh."};
    spec.add({positive_time_option("--refresh", "Draw new numbers this often; the default is 1s", options_.refresh_ns),
              positive_time_option("--window", "Show this much of the past; the default is 10s", options_.window_ns),
              flag_option("--no-inline", "Charge inlined code to the function that holds it", options_.inlines, false),
              native_option(options_.native), by_label_option("function", "What a row stands for", options_.label_key),
              label_filter_option(options_.labels), options_.page.option()});
    spec.add(flags_.options());
    spec.examples = {{"regprof top -p 1234", "Watch a running process"},
                     {"regprof top -- ./app", "Run a program, with its output hidden, and watch it"}};
    return spec;
  }

  int run(Console& console) override {
    if (!flags_.listing.empty()) {
      console.out.write(flags_.listing);
      return 0;
    }
    HeldMessages messages(console.diagnostics);
    Diagnostics& diagnostics = FullScreen::is_available() ? messages.diagnostics() : console.diagnostics;
    std::unique_ptr<LiveSession> source = open_session(diagnostics);
    LiveSession& session = *source;
    StreamOptions live;
    live.search.live = live.symbols.live = true;
    live.symbols.inlines = options_.inlines;
    live.symbols.lines = false;
    SampleStream stream(std::move(source), live, diagnostics);
    session.start();

    LabelFilter filter(options_.labels);
    const Profile profile = watch(session, stream, filter, messages, console);
    const int status = session.wait();
    filter.finish(diagnostics);
    ReportOptions report{.label_key = options_.label_key, .is_of_a_file = false};
    if (!report.label_key.empty()) {
      require_label_key(profile, report.label_key);
      report.grouping = Grouping::label;
    }
    TextPage page = options_.page.page(console);
    write_report_text(profile, sampled_measures(profile), report, page);
    return status;
  }

 private:
  std::unique_ptr<LiveSession> open_session(Diagnostics& diagnostics) const {
    std::optional<HiddenTerminal> hidden;
    if (FullScreen::is_available()) hidden.emplace();
    return std::make_unique<LiveSession>(flags_.capture, diagnostics);
  }

  /// If regprof fails, the command is ended too. Its output is hidden, so it would run on unnoticed.
  Profile watch(LiveSession& session, SampleStream& stream, LabelFilter& filter, HeldMessages& messages,
                Console& console) const try {
    return LiveTable(session, stream, options_, filter, messages, console).run();
  } catch (const Error&) {
    session.stop();
    session.wait();
    throw;
  }

  CaptureFlags flags_;
  TopOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<TopCommand>(); }

}  // namespace regprof
