#include "cli/options/recording_folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "profile/load/recording_folder.h"
#include "regprof/error.h"

namespace regprof {

std::vector<std::string> recordings_in(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  std::vector<std::string> recordings;
  std::error_code ignored;
  for (const std::string& path : paths) {
    if (!is_folder_of_recordings(path)) {
      recordings.push_back(path);
      continue;
    }
    const auto first = std::ssize(recordings);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && !name.ends_with(".old")) recordings.push_back(entry.path());
    }
    if (std::ssize(recordings) == first) {
      throw Error(fmt::format("the folder {} has no recordings", path), "Record into it with -o, or name a file.");
    }
    std::sort(recordings.begin() + first, recordings.end());
  }
  return recordings;
}

}  // namespace regprof
