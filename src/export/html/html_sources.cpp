#include "export/html/html_sources.h"

#include <algorithm>
#include <set>

#include "analysis/annotation/source_file.h"

namespace regprof {
namespace {

/// On each side of a sampled line. viewer/src/panels/source.js shows as many.
constexpr std::size_t kExcerptContextLines = 8;

struct SampledFile {
  FileId file = kNoFile;
  std::uint64_t samples = 0;
  std::set<std::uint32_t> lines;
  std::string_view runtime;
};

/// The most samples first.
std::vector<SampledFile> sampled_files(const Profile& profile) {
  std::vector<std::uint64_t> by_stack(profile.stacks.size());
  for (const ProfileRow& row : profile.rows) by_stack[row.stack] += row.amount.samples;
  std::vector<std::uint64_t> by_frame(profile.frames.size());
  for (std::size_t stack = profile.stacks.size() - 1; stack > 0; --stack) {
    by_stack[profile.stacks[stack].caller] += by_stack[stack];
    by_frame[profile.stacks[stack].frame] += by_stack[stack];
  }

  std::vector<SampledFile> files(profile.files.size());
  for (FrameId frame = 0; frame < profile.frames.size(); ++frame) {
    for (const SourceLine& source : profile.chain(frame)) {
      if (source.line == 0) continue;
      SampledFile& file = files[source.file];
      file.file = source.file;
      file.runtime = profile.functions[source.function].runtime;
      file.samples += by_frame[frame];
      file.lines.insert(source.line);
    }
  }
  std::erase_if(files, [](const SampledFile& file) { return file.file == kNoFile; });
  std::ranges::stable_sort(files, std::greater{}, &SampledFile::samples);
  return files;
}

std::vector<Excerpt> excerpts_around(const std::set<std::uint32_t>& hits, const std::vector<std::string>& lines) {
  std::vector<Excerpt> excerpts;
  std::size_t next = 1;
  for (const std::size_t hit : hits) {
    if (hit > lines.size()) break;
    const std::size_t first = hit - std::min(hit - 1, kExcerptContextLines);
    if (excerpts.empty() || first > next) {
      excerpts.push_back({static_cast<std::uint32_t>(first)});
      next = first;
    }
    for (; next <= std::min(hit + kExcerptContextLines, lines.size()); ++next) {
      excerpts.back().lines.push_back(lines[next - 1].substr(0, limits::kPageLineBytes));
    }
  }
  return excerpts;
}

std::size_t bytes_in(const std::vector<Excerpt>& excerpts) {
  std::size_t bytes = 0;
  for (const Excerpt& excerpt : excerpts) {
    for (const std::string& line : excerpt.lines) bytes += line.size() + 1;
  }
  return bytes;
}

std::int64_t oldest_recording_time(const Profile& profile) {
  std::int64_t oldest = INT64_MAX;
  for (const ProfileRecording& recording : profile.recordings)
    oldest = std::min(oldest, recording_time(recording.path));
  return oldest;
}

}  // namespace

std::vector<PageSource> gather_sources(const Profile& profile, const std::string& sysroot) {
  const std::int64_t recorded = oldest_recording_time(profile);
  std::vector<PageSource> sources;
  std::size_t room = limits::kPageSourceBytes;
  for (const SampledFile& sampled : sampled_files(profile)) {
    const std::optional<SourceFile> file = read_source_file(profile.files[sampled.file], sysroot, sampled.runtime);
    if (!file) continue;
    std::vector<Excerpt> excerpts = excerpts_around(sampled.lines, file->lines);
    const std::size_t bytes = bytes_in(excerpts);
    if (bytes == 0 || bytes > room) continue;
    room -= bytes;
    sources.push_back({sampled.file, file->modified > recorded, std::move(excerpts)});
  }
  return sources;
}

}  // namespace regprof
