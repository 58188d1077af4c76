#pragma once

// The numbers of the perf.data container, and those of the kernel that an older <linux/perf_event.h> lacks.

#include <cstdint>
#include <string>

#include "base/os/perf_event.h"

namespace regprof {

namespace record_type {
inline constexpr std::uint32_t kDeferredCallchain = 22;
/// Types from this one up are written by the recording tool, not by the kernel, and have no `sample_id` trailer.
inline constexpr std::uint32_t kFirstOfRecorder = 64;
inline constexpr std::uint32_t kAttr = 64;
inline constexpr std::uint32_t kEventType = 65;
inline constexpr std::uint32_t kTracingData = 66;
inline constexpr std::uint32_t kBuildId = 67;
inline constexpr std::uint32_t kFinishedRound = 68;
inline constexpr std::uint32_t kIdIndex = 69;
inline constexpr std::uint32_t kAuxTrace = 71;
inline constexpr std::uint32_t kEventUpdate = 78;
inline constexpr std::uint32_t kFeature = 80;
inline constexpr std::uint32_t kCompressed = 81;
inline constexpr std::uint32_t kCompressed2 = 83;
/// In simpleperf's types, which are above this one, `misc` holds the upper half of a 32-bit size.
inline constexpr std::uint32_t kSimpleperfBase = 32768;
inline constexpr std::uint32_t kSimpleperfKallsyms = 32769;
inline constexpr std::uint32_t kSimpleperfDso = 32770;
inline constexpr std::uint32_t kSimpleperfSymbol = 32771;
inline constexpr std::uint32_t kSimpleperfSplit = 32772;
inline constexpr std::uint32_t kSimpleperfSplitEnd = 32773;
inline constexpr std::uint32_t kSimpleperfEventId = 32774;
inline constexpr std::uint32_t kSimpleperfTracingData = 32777;
}  // namespace record_type

namespace feature {
inline constexpr std::uint32_t kTracingData = 1;
inline constexpr std::uint32_t kBuildId = 2;
inline constexpr std::uint32_t kHostname = 3;
inline constexpr std::uint32_t kKernelRelease = 4;
inline constexpr std::uint32_t kVersion = 5;
inline constexpr std::uint32_t kMachine = 6;
inline constexpr std::uint32_t kCpuCount = 7;
inline constexpr std::uint32_t kCpuDescription = 8;
inline constexpr std::uint32_t kCommandLine = 11;
inline constexpr std::uint32_t kEventDescriptions = 12;
inline constexpr std::uint32_t kBranchStack = 15;
inline constexpr std::uint32_t kGroupDescriptions = 17;
inline constexpr std::uint32_t kSampleTimes = 21;
inline constexpr std::uint32_t kFolderFormat = 24;
inline constexpr std::uint32_t kCompression = 27;
inline constexpr std::uint32_t kClockData = 29;
inline constexpr std::uint32_t kSimpleperfFiles = 128;
inline constexpr std::uint32_t kSimpleperfMetaInfo = 129;
inline constexpr std::uint32_t kSimpleperfFiles2 = 132;
inline constexpr std::uint32_t kSimpleperfInitialMaps = 134;
inline constexpr std::uint32_t kRegprof = 200;
inline constexpr std::uint32_t kCount = 256;
}  // namespace feature

/// Ends a callchain, with a cookie after it, when a later record brings the user frames.
inline constexpr std::uint64_t kContextUserDeferred = static_cast<std::uint64_t>(-640);
inline constexpr std::uint64_t kBranchCounters = std::uint64_t{1} << 19;
/// A build id record says how long its id is.
inline constexpr std::uint16_t kMiscBuildIdSize = 1U << 15;

/// The bits whose effect on a sample's layout is known.
inline constexpr std::uint64_t kKnownSampleFields = (std::uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} << 1) - 1;
inline constexpr std::uint64_t kKnownReadFormats = (std::uint64_t{PERF_FORMAT_LOST} << 1) - 1;
inline constexpr std::uint64_t kKnownBranchTypes = (kBranchCounters << 1) - 1;
inline constexpr std::uint64_t kKnownRegisterAbis = PERF_SAMPLE_REGS_ABI_32 | PERF_SAMPLE_REGS_ABI_64;

/// "MMAP2", or "type 99" for one that is not known.
[[nodiscard]] std::string record_type_name(std::uint32_t type);
/// "build_id", or "feature 99".
[[nodiscard]] std::string feature_name(std::uint32_t bit);
/// "callchain" for PERF_SAMPLE_CALLCHAIN's bit number, or "bit 40".
[[nodiscard]] std::string sample_field_name(std::uint32_t bit);

}  // namespace regprof
