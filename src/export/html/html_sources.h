#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

namespace limits {
/// Of source text in one page, before compression. The files with the most samples go in first.
inline constexpr std::size_t kPageSourceBytes = std::size_t{4} << 20;
/// Generated code can have lines of any length.
inline constexpr std::size_t kPageLineBytes = 400;
}  // namespace limits

struct Excerpt {
  std::uint32_t first_line = 0;
  std::vector<std::string> lines;
};

/// What a page holds of one source file: the lines around those that were sampled.
struct PageSource {
  FileId file = kNoFile;
  bool is_newer_than_recording = false;
  std::vector<Excerpt> excerpts;
};

[[nodiscard]] std::vector<PageSource> gather_sources(const Profile& profile, const std::string& sysroot);

}  // namespace regprof
