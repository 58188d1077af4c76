#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/text/text.h"
#include "profile/build/profile_tables.h"
#include "profile/rewrite/rewrite_stacks.h"
#include "profile/tree/call_tree.h"
#include "query/sample_filter.h"
#include "regprof/error.h"
#include "support/binaries.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

struct PlacedFunction {
  /// With a star in front, it is expected to be the user's own.
  std::string name;
  std::string module;
  std::string file{};
  std::string runtime{};
};

void expect_my_code(const std::vector<PlacedFunction>& functions, const MyCodeRules& rules = {}) {
  Profile profile;
  ProfileTables tables(profile);
  for (const PlacedFunction& one : functions) {
    tables.function_id({.name = one.name.substr(one.name.starts_with('*') ? 1 : 0),
                        .module = tables.module_id({one.module, {}, ModuleKind::file, one.runtime}),
                        .file = tables.file_id(one.file),
                        .has_symbol = true,
                        .runtime = one.runtime});
  }
  const MyCode my_code(profile, rules);
  for (FunctionId id = 1; id <= functions.size(); ++id)
    EXPECT_EQ(my_code.has(id), functions[id - 1].name.starts_with('*')) << functions[id - 1].name;
}

TEST(MyCode, OfNativeCodeGoesByModuleAndThenByFile) {
  expect_my_code(
      {{"*main", "/usr/src/app/app", "/usr/src/app/main.cpp"},
       {"*parse", "/usr/src/app/libparse.so", "src/parse.c"},
       {"std::sort", "/usr/src/app/app", "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/algo.h"},
       {"inflate", "/usr/src/app/app", "third_party/zlib/inflate.c"},
       {"from_a_static_library", "/usr/src/app/app"},
       {"_int_malloc", "/usr/lib/x86_64-linux-gnu/libc.so.6", "./malloc/malloc.c"},
       {"memcpy", "/opt/toolchain/libc.so.6", "string/memcpy.c"},
       {"shell_main", "/usr/bin/dash"},
       {"*words::count", "/w/target/release/deps/words", "/w/src/main.rs"},
       {"sort", "/w/target/release/deps/words", "/rustc/5980/library/alloc/src/slice.rs"},
       {"find", "/w/target/release/deps/words", "/rust/deps/hashbrown-0.16.1/src/map.rs"},
       {"de", "/w/target/release/deps/words", "/home/u/.cargo/registry/src/x/serde-1.0/src/de.rs"}});
}

TEST(MyCode, OfGoLeavesOutTheRootWhereverItIs) {
  expect_my_code({{"runtime.main", "/a/app", "/opt/sdk/src/runtime/proc.go"},
                  {"sort.Slice", "/a/app", "/opt/sdk/src/sort/slice.go"},
                  {"zap.New", "/a/app", "/home/u/go/pkg/mod/go.uber.org/zap@v1.2.0/log.go"},
                  {"*log.Write", "/a/app", "/a/src/log/write.go"}});
  expect_my_code({{"runtime.main", "/a/app", "runtime/proc.go"},
                  {"net/http.Get", "/a/app", "net/http/client.go"},
                  {"zap.New", "/a/app", "go.uber.org/zap@v1.2.0/log.go"},
                  {"*go.shop.io/cart.Add", "/a/app", "go.shop.io/cart/add.go"},
                  {"*main.main", "/a/app", "shop/main.go"}});
}

TEST(MyCode, WithoutDebugInfoGoesByName) {
  expect_my_code({{"*core::Engine::run()", "/usr/sbin/app"},
                  {"*<words::Row as core::fmt::Display>::fmt", "/usr/sbin/app"},
                  {"void std::sort<int*>(int*, int*)", "/usr/sbin/app"},
                  {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "/usr/sbin/app"},
                  {"read@plt", "/usr/sbin/app"},
                  {"SSL_read", "/usr/lib/libssl.so.3"}});
}

TEST(MyCode, OfScriptsLeavesOutPackagesAndTheInterpreter) {
  expect_my_code({{"*main", "/srv/app.py", "", "python"},
                  {"get", "/srv/.venv/lib/python3.13/site-packages/requests/api.py", "", "python"},
                  {"loads", "/opt/py/lib/python3.13/json/__init__.py", "", "python"},
                  {"_find_and_load", "<frozen importlib._bootstrap>", "", "python"},
                  {"gc_collect", "/opt/py/bin/python3.13"},
                  {"*fast_path", "/srv/ext.so"},
                  {"*serve", "/srv/server.js", "", "v8"},
                  {"next", "/srv/node_modules/express/lib/router.js", "", "v8"},
                  {"emit", "node:events", "", "v8"},
                  {"*shop.Cart.add", "shop/Cart.java", "", "jvm"},
                  {"java.util.HashMap.put", "java/util/HashMap.java", "", "jvm"},
                  {"*Shop.Cart.Add", "[dotnet]", "", "dotnet"},
                  {"System.String.Concat", "[dotnet]", "", "dotnet"}});
}

TEST(MyCode, CanBeNamed) {
  const auto functions = [](std::string_view stars) {
    std::vector<PlacedFunction> all{{"shop::add(int)", "/p/app", "/p/src/add.cpp"},
                                    {"gen::parse()", "/p/app", "/p/gen/parse.cpp"},
                                    {"inflate", "/p/app", "/p/vendor/zlib/inflate.c"},
                                    {"SSL_read", "/usr/lib/libssl.so.3"},
                                    {"std::sort", "/p/app", "/usr/include/c++/12/algo.h"}};
    for (std::size_t index = 0; index < all.size(); ++index) all[index].name.insert(0, stars[index] == '*' ? "*" : "");
    return all;
  };
  expect_my_code(functions("**..."));
  expect_my_code(functions("*...."), {.not_mine = {"gen/"}});
  expect_my_code(functions("*...."), {.mine = {"shop"}});
  expect_my_code(functions("***.."), {.mine = {"/p"}});
  expect_my_code(functions("****."), {.mine = {"", "vendor/zlib", "libssl*"}});
}

using Folded = std::map<std::string, std::uint64_t>;

/// By walking each row's stack, and so without a call tree.
Folded folded_rows(const Profile& profile) {
  Folded stacks;
  for (const ProfileRow& row : profile.rows) {
    std::string text;
    profile.for_each_frame(row.stack, [&](FrameId frame) {
      for (const SourceLine& line : profile.chain(frame)) text.insert(0, ";" + profile.functions[line.function].name);
    });
    stacks[(is_broken(row.end) ? gap_name(row.end) : "") + text] += row.amount.samples;
  }
  return stacks;
}

Profile profile_to_rewrite() {
  using test::MadeFrame;
  test::SampleMaker maker;
  maker.add({"start", MadeFrame::inlining("main", "work"), "std::sort", MadeFrame::inlining("std::less", "cmp")}, 4);
  maker.add({"start", MadeFrame::inlining("main", "work"), "std::sort", "work", "std::find"}, 2).add({"start"});
  maker.next.stack_end = StackEnd::truncated;
  return maker.add({"work", "std::find"}, 8).finish();
}

Folded rewritten(const StackRewrite& rewrite) {
  Profile profile = profile_to_rewrite();
  test::Messages messages;
  rewrite_stacks(profile, rewrite, messages.diagnostics);
  EXPECT_EQ(messages.text, "");
  std::vector<std::uint64_t> in_timeline(profile.rows.size());
  for (const TimedSample& sample : profile.timeline) ++in_timeline.at(sample.row);
  for (std::size_t row = 0; row < in_timeline.size(); ++row)
    EXPECT_EQ(in_timeline[row], profile.rows[row].amount.samples);
  return folded_rows(profile);
}

TEST(RewriteStacks, ChargesWhatIsLeftOutToTheNearestCaller) {
  EXPECT_EQ(
      rewritten({.my_code = MyCodeRules{.not_mine = {"std", "start"}}}),
      (Folded{{";main;work;cmp", 4}, {";main;work;work", 2}, {";[outside my code]", 1}, {"[truncated];work", 8}}));
  EXPECT_EQ(rewritten({.my_code = MyCodeRules{.mine = {"main"}}, .kept_functions = {"find"}}),
            (Folded{{";main", 4}, {";main;std::find", 2}, {";[outside my code]", 1}, {"[truncated];std::find", 8}}));
  EXPECT_EQ(rewritten({.hidden_functions = {"std::*", "work", "cmp"}}),
            (Folded{{";start;main", 6}, {";start", 1}, {"[truncated];[hidden]", 8}}));
}

TEST(RewriteStacks, StartsAStackAtTheOutermostCallOfTheRoot) {
  EXPECT_EQ(rewritten({.roots = {"work"}}), (Folded{{";work;std::sort;std::less;cmp", 4},
                                                    {";work;std::sort;work;std::find", 2},
                                                    {";start", 1},
                                                    {";work;std::find", 8}}));
}

TEST(RewriteStacks, SaysWhenANameMatchesNothing) {
  Profile profile = profile_to_rewrite();
  test::Messages messages;
  rewrite_stacks(profile, {.hidden_functions = {"wrok"}}, messages.diagnostics);
  EXPECT_EQ(messages.text, "--hide 'wrok' matches no frame\n");
  EXPECT_THROW(rewrite_stacks(profile, {.my_code = MyCodeRules{.mine = {"other"}}}, messages.diagnostics), Error);
}

TEST(Exclusions, LeaveOutWhatTheirFiltersKeep) {
  using Kind = Exclusion::Kind;
  test::SampleMaker maker;
  const std::vector<Label> labels{{"zone", "eu-1"}};
  maker.next.labels = labels;
  const Sample& sample = maker.make({"main", test::MadeFrame::inlining("holder", "helper"), "leaf"});
  const auto accepts = [&](const Exclusion& one) { return SampleFilter({.exclusions = {one}}).accepts(sample); };
  EXPECT_FALSE(accepts({Kind::function, {"helper"}}));
  EXPECT_TRUE(accepts({Kind::function, {"help"}}));
  EXPECT_FALSE(accepts({Kind::comm, {"other", "a*"}}));
  EXPECT_FALSE(accepts({Kind::label, {"eu-*"}, "zone"}));
  EXPECT_TRUE(accepts({Kind::label, {"*"}, "host"})) << "a sample without the label stays";
}

TEST(CallTree, HasTheSumsOfItsRowsAtEveryNode) {
  std::mt19937 random(1);
  test::SampleMaker maker;
  const auto any_name = [&] { return std::array{"a", "b", "c"}.at(random() % 3); };
  struct Sums {
    std::uint64_t self = 0, total = 0, inlined = 0;
  };
  std::map<std::string, Sums> expected;
  for (int sample = 0; sample < 3000; ++sample) {
    maker.next.comm = random() % 2 == 0 ? "one" : "two";
    maker.next.stack_end = random() % 4 == 0 ? StackEnd::truncated : StackEnd::root;
    std::string path;
    const auto step = [&](std::string_view name) { ++expected[path += ";" + std::string(name)].total; };
    step(maker.next.comm);
    if (is_broken(maker.next.stack_end)) step("[truncated]");
    test::MadeStack stack;
    for (auto depth = random() % 5 + 1; depth > 0; --depth) {
      stack.push_back(random() % 3 == 0 ? test::MadeFrame::inlining(any_name(), any_name()) : any_name());
      step(stack.back().names.back());
      if (stack.back().names.size() == 1) continue;
      step(stack.back().names.front());
      ++expected[path].inlined;
    }
    ++expected[path].self;
    maker.add(stack);
  }
  const Profile profile = maker.finish();
  const CallTree tree = build_call_tree(profile, main_measure(profile), {.shows_threads = true});
  ASSERT_EQ(tree.nodes.size(), expected.size() + 1);
  std::vector<std::string> paths(tree.nodes.size());
  for (NodeId id = 1; id < tree.nodes.size(); ++id) {
    const Sums sums = expected.at(paths[id] = paths[tree.nodes[id].parent] + ";" + tree.entry_of(id).name);
    const Tally tally = tree.tally_of(id);
    ASSERT_EQ(std::tuple(tally.self.samples, tally.total.samples, tally.inlined),
              std::tuple(sums.self, sums.total, sums.inlined))
        << paths[id];
  }
  EXPECT_TRUE(std::ranges::is_sorted(paths));
}

}  // namespace
}  // namespace regprof
