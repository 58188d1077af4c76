#include <gtest/gtest.h>

#include <random>

#include "binary/lazy_module.h"
#include "support/subprocess.h"
#include "symbols/symbolizer.h"

namespace regprof::test {
namespace {

TEST(SharedLocations, NameEachAddressAsItsOwnLookupDoes) {
  // A static program has the C library's assembly: aliases, nested symbols, and symbols without a size.
  for (const Arguments& flags : {Arguments{"-O2", "-static"}, Arguments{"-O2", "-s", "-rdynamic"}}) {
    const std::unique_ptr<Module> module = make_module(ElfFile::open(compile("workloads/calltree.c", flags)));
    const ElfRegion text = module->elf()->section(".text").value();
    const FileOffset start = module->elf()->offset_of(text.address).value();
    const RecordingInfo info;
    Diagnostics diagnostics;
    Symbolizer sharing({.inlines = false, .lines = false, .shares_locations = true}, info, diagnostics);
    Symbolizer plain({.inlines = false, .lines = false}, info, diagnostics);
    std::mt19937 random(5);
    for (int step = 0; step < 30'000; ++step) {
      const FileOffset offset = start + random() % text.bytes.size();
      const Frame frame{
          .address = {offset.value}, .module = module.get(), .offset = offset, .is_return_address = step % 2 == 0};
      const Location& shared = sharing.locate(frame, {});
      const Location& own = plain.locate(frame, {});
      ASSERT_EQ(shared.label, own.label) << offset.value;
      ASSERT_EQ(shared.function_start, own.function_start) << offset.value;
    }
  }
}

}  // namespace
}  // namespace regprof::test
