#pragma once

#include <deque>
#include <map>

#include "binary/lazy_module.h"
#include "elf/elf_file.h"
#include "profile/build/profile_builder.h"

namespace regprof::test {

struct MadeFrame {
  MadeFrame(const char* name) : names{name} {}
  MadeFrame(std::string name) : names{std::move(name)} {}
  MadeFrame(const char* name, Via found_by) : names{name}, via(found_by) {}
  MadeFrame(const char* name, Mode runs_in) : names{name}, mode(runs_in) {}
  static MadeFrame inlining(const char* holder, const char* inlined) {
    MadeFrame frame(inlined);
    frame.names.emplace_back(holder);
    return frame;
  }

  /// Innermost first. An empty name stands for code without a symbol.
  std::vector<std::string> names;
  Via via = Via::cfi;
  Mode mode = Mode::user;
};

/// Root first.
using MadeStack = std::vector<MadeFrame>;

/// Stands in for a SampleStream, for stacks that a test dictates. It starts with one event: cpu-clock at 1,000 Hz.
class SampleMaker {
 public:
  static constexpr std::uint64_t kPeriod = 1'000'000;

  explicit SampleMaker(BuildOptions options = {.timeline = true}) : builder(std::move(options)) {
    info.regprof_format = 1;
    next.event = &add_event("cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    next.origin = {.pid = 7, .tid = 7, .cpu = 0, .time_ns = 1'000'000'000};
    next.comm = "app";
    next.weight = kPeriod;
    next.mode = Mode::user;
    next.stack_end = StackEnd::root;
    builder.begin_recording("made.data", info);
  }

  Event& add_event(const std::string& name, std::uint32_t type, std::uint64_t config,
                   EventRole role = EventRole::counter) {
    Event& event = info.events.emplace_back(Event{.name = name, .role = role, .index = info.events.size()});
    event.attr.type = type;
    event.attr.config = config;
    event.attr.freq = 1;
    event.attr.sample_freq = 1000;
    event.attr.sample_type = PERF_SAMPLE_PERIOD;
    return event;
  }

  const Event& add_waiting_event() { return add_event("off-cpu", PERF_TYPE_SOFTWARE, 0, EventRole::off_cpu); }

  /// `next` with this stack, a millisecond after the last.
  const Sample& make(const MadeStack& stack) {
    next.frames.clear();
    next.locations.clear();
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const Location& location = locate(frame->names);
      next.frames.push_back({Address{0x1000} + location.id, module_.get(), FileOffset{location.id}, frame->mode,
                             frame->via, frame != stack.rbegin()});
      next.locations.push_back(&location);
    }
    if (next.origin.time_ns) *next.origin.time_ns += kPeriod;
    return next;
  }

  SampleMaker& add(const MadeStack& stack, std::uint64_t count = 1) {
    for (std::uint64_t index = 0; index < count; ++index) builder.add(make(stack));
    return *this;
  }

  Profile finish(const RecordingTotals& totals = {}) {
    builder.end_recording(totals);
    return builder.take();
  }

  RecordingInfo info;
  Sample next;
  ProfileBuilder builder;

 private:
  const Location& locate(const std::vector<std::string>& names) {
    const auto [entry, is_new] = locations_.try_emplace(names);
    Location& location = entry->second;
    if (!is_new) return location;
    location.id = static_cast<std::uint32_t>(locations_.size() - 1);
    location.module = module_.get();
    for (const std::string& name : entry->first) location.chain.push_back({name, "/src/app.c", location.id + 1});
    location.label = names.back().empty() ? std::string_view("app+0x10") : entry->first.back();
    return location;
  }

  std::unique_ptr<Module> module_ = make_module(nullptr);
  std::map<std::vector<std::string>, Location> locations_;
};

}  // namespace regprof::test
