#pragma once

// <linux/perf_event.h>, and what kernels after 5.10 added to it. A program built with old headers still reads newer
// recordings, and still uses what the kernel that it runs on has.

#include <linux/perf_event.h>

#include <cstdint>

namespace regprof {

// The preprocessor cannot tell whether an enumerator exists, so these hide the header's own where it has them.
// NOLINTBEGIN(readability-identifier-naming): the names are the kernel's.
inline constexpr std::uint64_t PERF_SAMPLE_DATA_PAGE_SIZE = 1U << 22;
inline constexpr std::uint64_t PERF_SAMPLE_CODE_PAGE_SIZE = 1U << 23;
inline constexpr std::uint64_t PERF_SAMPLE_WEIGHT_STRUCT = 1U << 24;
inline constexpr std::uint64_t PERF_SAMPLE_BRANCH_PRIV_SAVE = 1U << 18;
inline constexpr std::uint64_t PERF_FORMAT_LOST = 1U << 4;
// NOLINTEND(readability-identifier-naming)

/// Sets `attr.build_id`, of Linux 5.12: mapping records then carry a build id in place of the device and inode.
inline void ask_for_build_ids(perf_event_attr& attr) {
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
  attr.build_id = 1;
#else
  attr.__reserved_1 = 1;
#endif
}

[[nodiscard]] inline bool asks_for_build_ids(const perf_event_attr& attr) {
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
  return attr.build_id != 0;
#else
  return (attr.__reserved_1 & 1) != 0;
#endif
}

}  // namespace regprof

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
#ifndef PERF_ATTR_SIZE_VER7
#define PERF_ATTR_SIZE_VER7 128
#endif
