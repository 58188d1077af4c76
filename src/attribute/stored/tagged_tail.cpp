#include "attribute/stored/tagged_tail.h"

#include <algorithm>

#include "attribute/stored/tail_fields.h"
#include "base/bounds.h"

namespace regprof {
namespace {

/// Recordings store these numbers.
enum class TailTag : std::uint8_t {
  end,
  verdict,
  user_registers,
  interrupt_registers,
  stack_arguments,
  frames,
  script_frames,
  label,
  code_names,
  probe_arguments,
  call = 14,
  goroutine,
  wait = 18,
  futex,
  first_unknown,
};

// A frame's number: a bit for a return address, three for the mode, and all the rest for `via`.
constexpr unsigned kModeShift = 1;
constexpr unsigned kViaShift = 4;
static_assert(kModeNames.size() <= 1U << (kViaShift - kModeShift));

/// Of a probe's argument. It comes from the binary, and must leave the record room for its stack.
constexpr std::size_t kMostDescriptionBytes = 100;

/// Above a script frame's line.
constexpr std::uint64_t kInlinedBit = std::uint64_t{1} << 32;

void write_native_frames(std::span<const Frame> frames, ByteWriter& out) {
  out.uleb128(static_cast<std::uint64_t>(std::ranges::count(frames, nullptr, &Frame::script)));
  for (const Frame& frame : frames) {
    if (frame.script != nullptr) continue;
    out.uleb128((frame.is_return_address ? 1U : 0U) | static_cast<unsigned>(frame.mode) << kModeShift |
                static_cast<unsigned>(frame.via) << kViaShift);
  }
}

void read_native_frames(const RawSample& sample, const SampleContext& context, ByteReader& in,
                        std::vector<Frame>& frames) {
  frames.clear();
  CallchainCursor callchain(sample, context);
  for (std::uint64_t count = in.uleb128(); count > 0 && in.ok(); --count) {
    const std::uint64_t bits = in.uleb128();
    const std::uint64_t mode = (bits & ((1U << kViaShift) - 1)) >> kModeShift;
    // All that can be said of a way that a later version knows is that a recorder found the frame.
    const Via via = bits >> kViaShift < kViaNames.size() ? static_cast<Via>(bits >> kViaShift) : Via::recorded;
    if (mode >= kModeNames.size() || !callchain.append({via, static_cast<Mode>(mode), (bits & 1) != 0}, frames))
      in.fail();
  }
}

void write_text(std::string_view text, ByteWriter& out) {
  out.uleb128(text.size());
  out.bytes(bytes_of(text));
}

std::string_view read_text(ByteReader& in) { return text_of(in.bytes(in.uleb128())); }

void write_probe_arguments(std::span<const ProbeArgument> arguments, ByteWriter& out) {
  out.uleb128(arguments.size());
  for (const ProbeArgument& argument : arguments) {
    out.uleb128(static_cast<std::uint64_t>(argument.state));
    if (argument.state == ProbeArgument::State::known) {
      out.uleb128(argument.value);
    } else {
      write_text(std::string_view(argument.description).substr(0, kMostDescriptionBytes), out);
    }
  }
}

void read_probe_arguments(ByteReader& in, std::vector<ProbeArgument>& arguments) {
  using State = ProbeArgument::State;
  for (std::uint64_t count = in.uleb128(); count > 0 && in.ok(); --count) {
    const auto state = static_cast<State>(std::min(in.uleb128(), static_cast<std::uint64_t>(State::unreadable)));
    arguments.push_back(state == State::known ? ProbeArgument{state, in.uleb128()}
                                              : ProbeArgument{state, 0, std::string(read_text(in))});
  }
}

void write_wait(const WaitState& wait, std::uint64_t time_ns, ByteWriter& out) {
  out.uleb128(static_cast<std::uint64_t>(wait.reason));
  out.uleb128(wait.woken_ns != 0 ? time_ns - wait.woken_ns + 1 : 0);
}

WaitState read_wait(std::uint64_t time_ns, ByteReader& in) {
  const std::uint64_t reason = in.uleb128();
  const std::uint64_t since_woken = in.uleb128();
  return {reason < kWaitReasonNames.size() ? static_cast<WaitReason>(reason) : WaitReason::other,
          since_woken != 0 ? time_ns - since_woken + 1 : 0};
}

void write_futex(const FutexWord& word, ByteWriter& out) {
  constexpr std::size_t kMostNameBytes = 1000;
  out.uleb128(word.address.value);
  out.uleb128(word.looks_like_mutex ? 1 : 0);
  write_text(std::string_view(word.name).substr(0, kMostNameBytes), out);
}

FutexWord read_futex(ByteReader& in) { return {{in.uleb128()}, (in.uleb128() & 1) != 0, std::string(read_text(in))}; }

/// Its times count back from the sample's, which keeps them short.
void write_timed_call(const TimedCall& call, std::uint64_t time_ns, ByteWriter& out) {
  out.uleb128(static_cast<std::uint64_t>(call.end));
  out.uleb128(time_ns - call.end_ns);
  out.uleb128(call.end_ns - call.start_ns);
  out.uleb128(static_cast<std::uint64_t>(call.result_type));
  out.uleb128(call.result);
}

TimedCall read_timed_call(std::uint64_t time_ns, ByteReader& in) {
  TimedCall call;
  call.end = static_cast<CallEnd>(std::min(in.uleb128(), static_cast<std::uint64_t>(CallEnd::not_seen)));
  call.end_ns = time_ns - std::min(time_ns, in.uleb128());
  call.start_ns = call.end_ns - std::min(call.end_ns, in.uleb128());
  call.result_type = static_cast<ResultType>(std::min(in.uleb128(), static_cast<std::uint64_t>(ResultType::none)));
  call.result = in.uleb128();
  return call;
}

}  // namespace

Bytes TailWriter::write(const RawSample& sample, const Attribution& attribution, const TailContents& contents) {
  tail_.clear();
  ByteWriter tail(tail_);
  ByteWriter out(entry_);
  const auto end_entry = [&](TailTag tag) {
    tail.uleb128(static_cast<std::uint64_t>(tag));
    tail.uleb128(entry_.size());
    tail.bytes(entry_);
    entry_.clear();
  };

  const bool is_cut = contents.frames.size() < attribution.frames.size();
  write_verdict(attribution, is_cut ? StackEnd::frame_limit : attribution.stack_end, out);
  end_entry(TailTag::verdict);
  if (attribution.user_regs && sample.user_regs.mask != 0) {
    write_register_set(attribution.user_regs, sample.user_regs, contents.kernel_abi, out);
    end_entry(TailTag::user_registers);
  }
  if (attribution.intr_regs && sample.intr_regs.mask != 0) {
    write_register_set(attribution.intr_regs, sample.intr_regs, contents.kernel_abi, out);
    end_entry(TailTag::interrupt_registers);
  }
  if (contents.has_stack_arguments && !attribution.stack_arguments.empty()) {
    write_words(attribution.stack_arguments, out);
    end_entry(TailTag::stack_arguments);
  }
  if (attribution.probe_arguments) {
    write_probe_arguments(*attribution.probe_arguments, out);
    end_entry(TailTag::probe_arguments);
  }
  if (attribution.wait_state) {
    write_wait(*attribution.wait_state, sample.time_ns, out);
    end_entry(TailTag::wait);
  }
  if (attribution.futex) {
    write_futex(*attribution.futex, out);
    end_entry(TailTag::futex);
  }
  if (attribution.call) {
    write_timed_call(*attribution.call, sample.time_ns, out);
    end_entry(TailTag::call);
  }
  if (attribution.goroutine != 0) {
    out.uleb128(attribution.goroutine);
    end_entry(TailTag::goroutine);
  }
  write_native_frames(contents.frames, out);
  end_entry(TailTag::frames);
  if (std::ranges::any_of(contents.frames, [](const Frame& frame) { return frame.script != nullptr; })) {
    write_script_frames(contents.frames, out);
    end_entry(TailTag::script_frames);
  }
  if (std::ranges::any_of(contents.frames, [](const Frame& frame) { return frame.code_name != nullptr; })) {
    write_code_names(contents.frames, out);
    end_entry(TailTag::code_names);
  }
  for (const Label& label : attribution.own_labels) {
    write_text(label.key, out);
    write_text(label.value, out);
    end_entry(TailTag::label);
  }
  tail.pad_to(8);
  return tail_;
}

// Each sample has its own texts, so that it can be read alone. The file's compression removes the repeats.
void TailWriter::write_numbered(std::string_view text, ByteWriter& out) {
  const auto [entry, is_new] = text_numbers_.try_emplace(text.data(), text_numbers_.size() + 1);
  out.uleb128(is_new ? 0 : entry->second);
  if (is_new) write_text(text, out);
}

void TailWriter::write_script_frames(std::span<const Frame> frames, ByteWriter& out) {
  text_numbers_.clear();
  out.uleb128(frames.size() - static_cast<std::size_t>(std::ranges::count(frames, nullptr, &Frame::script)));
  std::uint64_t natives_passed = 0;
  for (const Frame& frame : frames) {
    if (frame.script == nullptr) {
      ++natives_passed;
      continue;
    }
    out.uleb128(std::exchange(natives_passed, 0));
    for (const std::string_view text : {frame.script->runtime, frame.script->function, frame.script->file})
      write_numbered(text, out);
    out.uleb128(frame.script->line | (frame.script->is_inlined ? kInlinedBit : 0));
  }
}

void TailWriter::write_code_names(std::span<const Frame> frames, ByteWriter& out) {
  text_numbers_.clear();
  std::uint64_t passed = 0;
  for (const Frame& frame : frames) {
    if (frame.code_name == nullptr) {
      ++passed;
      continue;
    }
    out.uleb128(std::exchange(passed, 0));
    write_numbered(*frame.code_name, out);
  }
}

bool TailReader::read(const RawSample& sample, const SampleContext& context, TailPart part, Attribution& result) {
  bool has_verdict = false;
  for (ByteReader tail(sample.tail); !tail.at_end();) {
    const auto tag = static_cast<TailTag>(std::min(tail.uleb128(), static_cast<std::uint64_t>(TailTag::first_unknown)));
    if (tag == TailTag::end) break;
    ByteReader in(tail.bytes(tail.uleb128()));
    if (part == TailPart::verdict_and_labels && tag != TailTag::verdict && tag != TailTag::label) continue;
    switch (tag) {
      case TailTag::verdict:
        read_verdict(sample, in, result);
        has_verdict = true;
        break;
      case TailTag::user_registers: result.user_regs = read_register_set(sample.user_regs, context, in); break;
      case TailTag::interrupt_registers: result.intr_regs = read_register_set(sample.intr_regs, context, in); break;
      case TailTag::stack_arguments: read_words(in, result.stack_arguments); break;
      case TailTag::probe_arguments: read_probe_arguments(in, result.probe_arguments.emplace()); break;
      case TailTag::call: result.call = read_timed_call(sample.time_ns, in); break;
      case TailTag::goroutine: result.goroutine = in.uleb128(); break;
      case TailTag::frames: read_native_frames(sample, context, in, result.frames); break;
      case TailTag::script_frames: read_script_frames(in, result.frames); break;
      case TailTag::code_names: read_code_names(in, result.frames); break;
      case TailTag::label: result.own_labels.push_back({read_text(in), read_text(in)}); break;
      case TailTag::wait: result.wait_state = read_wait(sample.time_ns, in); break;
      case TailTag::futex: result.futex = read_futex(in); break;
      case TailTag::end:
      case TailTag::first_unknown: break;
    }
    if (!tail.ok() || !in.ok()) return false;
  }
  return has_verdict;
}

std::string_view TailReader::read_numbered(ByteReader& in) {
  const std::uint64_t number = in.uleb128();
  if (number == 0) return texts_.emplace_back(read_text(in));
  if (number <= texts_.size()) return texts_[number - 1];
  in.fail();
  return {};
}

void TailReader::read_code_names(ByteReader& in, std::vector<Frame>& frames) {
  texts_.clear();
  for (std::size_t next = 0; !in.at_end(); ++next) {
    const std::uint64_t passed = in.uleb128();
    const std::string_view name = read_numbered(in);
    if (!in.ok() || passed >= frames.size() - next) return in.fail();
    next += passed;
    frames[next].code_name = &places_.intern_name(name);
  }
}

void TailReader::read_script_frames(ByteReader& in, std::vector<Frame>& frames) {
  texts_.clear();
  merged_.clear();
  std::size_t next = 0;
  for (std::uint64_t count = in.uleb128(); count > 0; --count) {
    std::uint64_t natives_passed = in.uleb128();
    ScriptPlace place{read_numbered(in), read_numbered(in), read_numbered(in)};
    const std::uint64_t line = in.uleb128();
    place.line = static_cast<std::uint32_t>(line);
    place.is_inlined = (line & kInlinedBit) != 0;
    if (!in.ok() || natives_passed >= frames.size() - next || merged_.size() >= limits::kFramesPerStack)
      return in.fail();
    for (; natives_passed > 0; --natives_passed) merged_.push_back(frames[next++]);
    merged_.emplace_back(frames[next]).script = &places_.intern(place);
  }
  while (next < frames.size()) merged_.push_back(frames[next++]);
  std::swap(frames, merged_);
}

}  // namespace regprof
