#include <gmock/gmock.h>

#include "binary/lazy_module.h"
#include "export/pgo/bolt_fdata.h"
#include "export/pgo/source_profile.h"
#include "support/binaries.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

/// The records of one run of branches.s, whose loop runs 100 times and calls `leaf` in every fourth round.
class RecordedBranches : public testing::Test {
 protected:
  void SetUp() override {
    if (test::output_of({"uname", "-m"}) != "x86_64\n") GTEST_SKIP() << "the program is for x86-64";
    test::shell(folder_,
                "gcc -Wl,--emit-relocs $programs/formats/branches.s -o labelled\n"
                "objcopy -N again -N skip -N call -N next -N back labelled app");
    module_ = make_module(ElfFile::open(folder_ / "app"));
    for (const char* label : {"main", "again", "skip", "call", "next", "back", "leaf"})
      addresses_[label] = {test::address_by_nm(folder_ / "labelled", label)};
    for (int count = 100; count > 0; --count) {
      if (count % 4 != 0) take("skip", "next");
      if (count % 4 == 0) take("call", "leaf").take("leaf", "next");
      if (count > 1) take("back", "again");
    }
    const std::vector<std::uint64_t> words(3 * sample_.branches.size());
    RawSample raw;
    raw.branches.entries = Words(std::as_bytes(std::span(words)), std::endian::native);
    Event event;
    event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    sample_.raw = &raw;
    sample_.event = &event;
    records_.add(sample_);
    branches_ = records_.of({module_->path(), module_->build_id()});
    ASSERT_NE(branches_, nullptr);
  }

  RecordedBranches& take(const std::string& from, const std::string& to) {
    const auto end = [&](const std::string& label) {
      return BranchEnd{{.module = module_.get(), .offset = module_->elf()->offset_of(addresses_.at(label)).value()}};
    };
    sample_.branches.insert(sample_.branches.begin(), {end(from), end(to)});
    return *this;
  }

  test::TempDir folder_;
  std::unique_ptr<Module> module_;
  std::map<std::string, ElfAddress> addresses_;
  Sample sample_;
  BranchRecords records_;
  const ModuleBranches* branches_ = nullptr;
};

TEST_F(RecordedBranches, CountEachInstructionExactly) {
  CountedFunctions functions = count_from_branches(*branches_, *module_);
  const auto at = [&](const char* label) {
    return *functions.at(addresses_["main"]).instruction_at(addresses_[label]);
  };
  // The first round starts before the oldest record, and the last one ends after the newest.
  EXPECT_EQ(at("again").count, 99);
  EXPECT_EQ(at("call").count, 24);
  EXPECT_EQ(at("back").count, 99);
  EXPECT_THAT(at("call").callees, testing::ElementsAre(testing::Pair(functions.at(addresses_["leaf"]).symbol, 25)));
  EXPECT_EQ(functions.at(addresses_["leaf"]).entries, 25);
}

TEST_F(RecordedBranches, GiveBoltBothEdgesOfABranch) {
  const std::string bolt =
      test::shell(folder_, "ls /usr/lib/llvm-*/bin/llvm-bolt 2>/dev/null | tail -n 1 | tr -d '\\n'");
  if (bolt.empty()) GTEST_SKIP() << "llvm-bolt is not installed";
  Sink out;
  write_bolt_fdata(count_from_branches(*branches_, *module_), branches_, *module_, out);
  folder_.write("app.fdata", out.text());
  const std::string graph =
      test::shell(folder_, bolt + " app -data app.fdata -o fast -print-cfg -print-only=main && ./fast");
  EXPECT_THAT(graph, testing::ContainsRegex("Successors: [^\n]*count: 75\\)[^\n]*count: 24\\)")) << out.text();
  // The call's block ends where the branch around it lands, so each return takes the edge between the two.
  EXPECT_THAT(graph, testing::ContainsRegex("Successors: [^,\n]*, count: 25\\)\n")) << out.text();
}

TEST(SourceCounts, OfALineAreAtLeastItsCalls) {
  const test::TempDir folder;
  folder.write("app.c", "int main(void) { return 0; }");
  test::shell(folder, "gcc -g app.c -o app");
  const std::unique_ptr<Module> module = make_module(ElfFile::open(folder / "app"));
  const Symbol* symbol = module->symbols().named("main").at(0);
  // As when two calls were the oldest of their samples' branch records.
  const CountedInstruction call{.address = symbol->range.start, .target = {}, .count = 3, .callees = {{symbol, 5}}};
  SourceProfile profile;
  Diagnostics diagnostics;
  add_source_counts({{call.address, {symbol, {call}}}}, *module, Compiler::gcc, profile, diagnostics);
  EXPECT_EQ(profile.at("main").lines.at({}).count, 5);
}

}  // namespace
}  // namespace regprof
