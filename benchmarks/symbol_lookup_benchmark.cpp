#include <benchmark/benchmark.h>

#include "binary/lazy_module.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "symbols/symbolizer.h"

namespace regprof {
namespace {

/// This program itself, with a frame in the middle of each of its functions.
struct OwnCode {
  OwnCode() {
    for (const Symbol& symbol : module->symbols().all()) {
      const auto offset = module->elf()->offset_of(symbol.range.start + symbol.range.size() / 2);
      if (offset) frames.push_back({{offset->value}, module.get(), *offset});
    }
  }

  std::unique_ptr<Module> module = make_module(ElfFile::open("/proc/self/exe"));
  std::vector<Frame> frames;
  RecordingInfo info;
  Diagnostics diagnostics;
};

void locate_seen_address(benchmark::State& state) {
  OwnCode code;
  Symbolizer symbolizer({}, code.info, code.diagnostics);
  for (const Frame& frame : code.frames) symbolizer.locate(frame, {});
  while (state.KeepRunningBatch(std::ssize(code.frames))) {
    for (const Frame& frame : code.frames) benchmark::DoNotOptimize(&symbolizer.locate(frame, {}));
  }
}
BENCHMARK(locate_seen_address);

void locate_new_address(benchmark::State& state) {
  OwnCode code;
  const bool reads_dwarf = state.range(0) != 0;
  while (state.KeepRunningBatch(std::ssize(code.frames))) {
    Symbolizer symbolizer({.inlines = reads_dwarf, .lines = reads_dwarf}, code.info, code.diagnostics);
    for (const Frame& frame : code.frames) benchmark::DoNotOptimize(&symbolizer.locate(frame, {}));
  }
}
BENCHMARK(locate_new_address)->ArgName("dwarf")->Arg(0)->Arg(1);

}  // namespace
}  // namespace regprof
