#pragma once

// `record --heap`. A small library in the target (library/) stands between the program and its allocator, and writes
// the sampled allocations and their releases to shared memory. It gets there by LD_PRELOAD, or else by ptrace (patch/).
// This class turns its messages into samples, which then take the path of any others.

#include <functional>

#include "capture/heap/heap_events.h"
#include "capture/heap/heap_survey.h"
#include "capture/heap/lane_reader.h"
#include "capture/heap/library_file.h"
#include "capture/heap/patch/patcher.h"
#include "capture/heap/shared_ring.h"
#include "capture/session/owned_record.h"
#include "capture/target/live_target.h"
#include "model/heap_block.h"

namespace regprof {

class HeapCapture {
 public:
  /// Null if the process has none.
  using InterpreterFinder = std::function<const interpreter*(std::uint32_t pid)>;

  /// Both outlive it. Throws Error.
  HeapCapture(const CaptureOptions& options, Diagnostics& diagnostics);

  /// What a launched command needs in its environment, each as "NAME=value".
  [[nodiscard]] std::vector<std::string> environment() const;
  /// After the session's other events.
  void declare_events(RecordingInfo& info) { events_ = declare_heap_events(*options_.heap_bytes, info); }

  /// Releases a launched command, or attaches to the processes. `wake_reader` is called on another thread when messages
  /// wait. Throws Error.
  void start(LiveTarget& target, std::function<void()> wake_reader, InterpreterFinder find_interpreter);

  // The rest belongs to the thread that consumes the session's records.

  /// For each record as it is delivered.
  void observe(const Record& record);
  /// Sets `record` to the oldest sample that is no later than `time_ns`, if there is one. It is valid until the next
  /// call.
  [[nodiscard]] bool take_until(std::uint64_t time_ns, Record& record);
  /// How many samples were lost since the last call.
  [[nodiscard]] std::uint64_t take_losses();
  /// Leaves the target as it was, as far as that can be done, and says what was missed.
  void finish();

 private:
  struct Release {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    BlockTag tag;
    /// Zero for all of it.
    std::uint64_t bytes = 0;
  };

  void launch(Launcher& command);
  void attach(std::uint32_t pid);
  void catch_up(std::uint32_t pid, HeapSurvey::Process& process);
  /// False if nothing comes of it but releases.
  bool read(const HeapMessage& message);
  void greet(const heap_message& hello, HeapSurvey::Process& process);
  bool unmap(const heap_message& head, std::uint64_t address, std::uint64_t bytes, HeapSurvey::Process& process);
  void describe_interpreter(std::uint32_t pid, std::uint64_t program);
  void note_lost_releases();
  void make_sample(const HeapMessage& message, Record& record);
  void make_release(const Release& release, Record& record);

  const CaptureOptions& options_;
  Diagnostics& diagnostics_;
  HeapLibraryFile library_;
  SharedRing ring_;
  LaneReader reader_{ring_.memory()};
  HeapSurvey survey_{diagnostics_};
  Patcher patcher_{ring_, library_.path, diagnostics_};
  HeapEvents events_;
  InterpreterFinder find_interpreter_;

  /// Added to our monotonic clock, it gives the kernel's.
  std::uint64_t clock_offset_ns_ = 0;
  std::uint64_t start_ns_ = 0;
  /// No later sample may be older.
  std::uint64_t delivered_ns_ = 0;
  /// They are delivered before `pending_`.
  std::deque<Release> releases_;
  const HeapMessage* pending_ = nullptr;
  ByteBuffer tag_;
  MemoryRegion frames_;
  std::size_t described_count_ = 0;

  std::uint64_t reported_losses_ = 0;
  std::uint64_t doubted_id_ = 0;
  /// Whether `doubted_id_` has to be told again.
  bool has_new_doubt_ = false;
  std::uint64_t damage_count_ = 0;
  bool is_finished_ = false;
};

}  // namespace regprof
