#pragma once

#include <gmock/gmock.h>

#include <map>

#include "import/imported_profile.h"
#include "profile/load/load_profile.h"
#include "support/binaries.h"

namespace regprof::test {

/// A file's bytes, read as `-i` reads them.
struct Imported {
  explicit Imported(std::string_view bytes, const FilterSpec& filter = {}, const ImportOptions& options = {},
                    bool inlines = true) {
    const TempDir folder;
    try {
      const std::shared_ptr<SummedSource> source = open_imported_profile(folder.write("file", bytes), options);
      if (source) profile = source->load(filter, {}, inlines, messages.diagnostics);
      if (!source) error = "left to the reader of recordings";
    } catch (const Error& caught) {
      error = std::string(caught.what()) + " | " + caught.remedy();
    }
  }

  /// The weights of an event, by stacks such as "main;parse".
  [[nodiscard]] std::map<std::string, std::uint64_t> weights(EventId event = 0) const {
    std::map<std::string, std::uint64_t> result;
    for (const ProfileRow& row : profile.rows) {
      std::string stack;
      profile.for_each_frame(row.stack, [&](FrameId frame) {
        for (const SourceLine& line : profile.chain(frame))
          stack.insert(0, profile.functions[line.function].name + (stack.empty() ? "" : ";"));
      });
      if (row.event == event) result[stack] += row.amount.weight;
    }
    return result;
  }

  Messages messages;
  Profile profile;
  std::string error;
};

using Weights = std::map<std::string, std::uint64_t>;

}  // namespace regprof::test
