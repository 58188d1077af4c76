#pragma once

#include <fmt/format.h>

#include "base/text/text.h"
#include "binary/module_store.h"
#include "elf/elf_file.h"
#include "support/binaries.h"
#include "support/subprocess.h"
#include "symbols/stored/name_collector.h"
#include "symbols/symbolizer.h"

namespace regprof::test {

/// What a reader or a recorder has, made on first use from the options as they then are.
class NamingSession {
 public:
  SymbolOptions options;
  RecordingInfo info;
  Messages messages;

  ModuleStore& modules() {
    if (!modules_) modules_.emplace(SearchOptions{.sysroot = options.sysroot}, info, messages.diagnostics);
    return *modules_;
  }
  Symbolizer& symbolizer() {
    if (!symbolizer_) symbolizer_.emplace(options, info, messages.diagnostics);
    return *symbolizer_;
  }

  NameCollector& collector() {
    if (!collector_) collector_.emplace(options, info, messages.diagnostics);
    return *collector_;
  }
  Frame frame_in(const std::string& path, std::uint64_t offset, const BuildId& build_id = {}) {
    return {{0x555500000000 + offset}, &modules().module_for({.path = path, .build_id = build_id}), {offset}};
  }
  Frame frame_at(const std::string& path, ElfAddress address) {
    return frame_in(path, frame_in(path, 0).module->elf()->offset_of(address).value().value);
  }
  const Location& locate(const Frame& frame, FrameOwner owner = {}) { return symbolizer().locate(frame, owner); }

  /// A line of "function line" for each frame, innermost first.
  std::string stack_at(const Frame& frame) {
    std::string text;
    for (const SourceFrame& source : locate(frame).chain) text += fmt::format("{} {}\n", source.function, source.line);
    return text;
  }

 private:
  std::optional<ModuleStore> modules_;
  std::optional<NameCollector> collector_;
  std::optional<Symbolizer> symbolizer_;
};

/// What a build of tests/programs/inlined.c says about itself.
struct TrueInlineStack {
  explicit TrueInlineStack(const std::string& program) : stack(output_of({program})) {
    const std::size_t end = stack.find('\n');
    call_offset = parse_hex(stack.substr(0, end)).value() - 1;
    stack.erase(0, end + 1);
  }

  std::string stack;
  std::uint64_t call_offset;
};

/// A script that builds that program as "app".
inline std::string inlined_build(const std::string& compiler, const std::string& link_flags = "") {
  return fmt::format(
      "{0} -O2 -c -DOTHER_UNIT $programs/inlined.c -o other.o; {0} -O2 -c $programs/inlined.c -o main.o; "
      "{0} -O2 other.o main.o -Wl,--build-id {1} -o app; ",
      compiler, link_flags);
}

/// Keeps the user's caches and servers out of a test.
class NamingTest : public testing::Test {
 protected:
  TempDir folder;
  std::string app = folder / "app";
  ScopedVariable home{"HOME", folder.path()};
  ScopedVariable no_servers{"DEBUGINFOD_URLS", ""};
  NamingSession session;
};

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace regprof::test
