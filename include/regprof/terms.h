#pragma once

// The words in which regprof describes a sample. Recordings store these numbers, so values are only ever appended.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace regprof {

/// The instruction set and calling convention of a task.
enum class Abi : std::uint8_t { x86_64, x86_32, arm64, arm32 };

/// Who was running. The numbers are the kernel's `PERF_RECORD_MISC_*` CPU modes.
enum class Mode : std::uint8_t { unknown, kernel, user, hypervisor, guest_kernel, guest_user };

/// Why a stack ends where it does. Every stack has exactly one reason.
enum class StackEnd : std::uint8_t {
  root,            ///< Whole: it reaches a program's, a thread's or a fiber's entry.
  truncated,       ///< The next frame lies beyond the stack bytes that were copied.
  no_unwind_info,  ///< Nothing describes the last frame's code.
  missing_binary,  ///< The last frame's file was not found, or has another build id.
  no_user_state,   ///< The sample has no user registers, as in a kernel thread or an exiting task.
  bad_frame,       ///< The next frame failed a check, so it is not shown.
  frame_limit,     ///< The stack is deeper than regprof follows.
  not_sampled,     ///< No stack was asked for.
  unknown,         ///< Another tool recorded the callchain.
  torn_script,     ///< The native frames are whole, but an interpreter's own frames could not all be read.
};

/// How a frame was found.
enum class Via : std::uint8_t { sample, cfi, exidx, signal, recorded, frame_pointer, link_register, prologue };

/// Something that was corrected in a sample, or that its reader should know.
enum class Note : std::uint8_t { skid, retagged, exact_ip, mixed_state, segmented, guest, malformed };

inline constexpr std::array<std::string_view, 4> kAbiNames{"x86-64", "i386", "arm64", "arm32"};
inline constexpr std::array<std::string_view, 6> kModeNames{"unknown",    "kernel",       "user",
                                                            "hypervisor", "guest-kernel", "guest-user"};
inline constexpr std::array<std::string_view, 10> kStackEndNames{
    "root",      "truncated",   "no-unwind-info", "missing-binary", "no-user-state",
    "bad-frame", "frame-limit", "not-sampled",    "unknown",        "torn-script"};
inline constexpr std::array<std::string_view, 8> kViaNames{"sample",   "cfi",           "exidx",         "signal",
                                                           "recorded", "frame-pointer", "link-register", "prologue"};
inline constexpr std::array<std::string_view, 7> kNoteNames{"skid",      "retagged", "exact-ip", "mixed-state",
                                                            "segmented", "guest",    "malformed"};

constexpr std::string_view name(Abi abi) { return kAbiNames.at(static_cast<std::size_t>(abi)); }
constexpr std::string_view name(Mode mode) { return kModeNames.at(static_cast<std::size_t>(mode)); }
constexpr std::string_view name(StackEnd end) { return kStackEndNames.at(static_cast<std::size_t>(end)); }
constexpr std::string_view name(Via via) { return kViaNames.at(static_cast<std::size_t>(via)); }
constexpr std::string_view name(Note note) { return kNoteNames.at(static_cast<std::size_t>(note)); }

constexpr bool is_guest(Mode mode) { return mode == Mode::guest_kernel || mode == Mode::guest_user; }

/// Whether no table vouches for a frame found this way.
constexpr bool is_guess(Via via) {
  return via == Via::frame_pointer || via == Via::link_register || via == Via::prologue;
}

/// A set of notes. Bit N stands for the note whose number is N.
struct Notes {
  std::uint16_t bits = 0;

  constexpr void add(Note note) { bits |= bit(note); }
  [[nodiscard]] constexpr bool has(Note note) const { return (bits & bit(note)) != 0; }
  /// `exact-ip` is good news; every other note means that the kernel's sample misled.
  [[nodiscard]] constexpr bool any_correction() const { return (bits & ~bit(Note::exact_ip)) != 0; }
  constexpr bool operator==(const Notes&) const = default;

  static constexpr std::uint16_t bit(Note note) {
    return static_cast<std::uint16_t>(1U << static_cast<unsigned>(note));
  }
};

}  // namespace regprof
