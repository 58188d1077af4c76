#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gnu/libc-version.h>

#include <set>

#include "elf/symbol_table.h"
#include "symbols/demangle/demangle.h"
#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

class Names : public NamingTest {
 protected:
  TrueInlineStack build_inlined() {
    shell(folder, inlined_build("gcc -g"));
    return TrueInlineStack(app);
  }
};

TEST_F(Names, OfLibcAgreeWithAddr2line) {
  REQUIRE_PROGRAM("llvm-addr2line");
  Dl_info libc{};
  dladdr(gnu_get_libc_version(), &libc);
  const std::string debug_file =
      "/usr/lib/debug/.build-id/" + build_id_by_readelf(libc.dli_fname).insert(2, "/") + ".debug";
  if (access(debug_file.c_str(), R_OK) != 0) GTEST_SKIP() << "libc's debug file is not installed";
  const Module& module = *session.frame_in(libc.dli_fname, 0).module;

  Arguments command{"llvm-addr2line", "-ise", debug_file};
  std::string ours;
  const std::span<const Symbol> symbols = module.symbols().all();
  for (std::size_t i = 0; i < symbols.size(); i += 37) {
    const ElfAddress address = symbols[i].range.start + symbols[i].range.size() / 2;
    const Location& location = session.locate(session.frame_at(libc.dli_fname, address));
    if (symbols[i].is_plt_stub) continue;
    command.push_back(fmt::format("{:#x}", address.value));
    for (const SourceFrame& source : location.chain)
      ours += fmt::format("{}:{}\n", base_name(source.file), source.line);
  }
  std::string theirs;
  const std::string output = output_of(command);
  for (std::string_view line : lines_of(output))
    theirs += fmt::format("{}\n", line.ends_with(":0") ? ":0" : take_word(line));
  EXPECT_GT(lines_of(ours).size(), command.size() + 20) << "some addresses are in inlined code";
  EXPECT_EQ(ours, theirs);
}

TEST_F(Names, InCppCarryTheirScopes) {
  const std::string program = compile("tests/programs/scoped_names.cpp", {"-O2", "-g"}, "g++");
  std::set<std::string> chains;
  for (const Symbol& symbol : session.frame_in(program, 0).module->symbols().all()) {
    for (ElfAddress address = symbol.range.start; address < symbol.range.end; address = address + 1) {
      const std::vector<SourceFrame>& chain = session.locate(session.frame_at(program, address)).chain;
      if (chain.size() == 2) chains.insert(fmt::format("{} in {}", chain[0].function, chain[1].function));
    }
  }
  EXPECT_EQ(chains,
            (std::set<std::string>{"app::Box<int>::put(int) in app::run(int)",
                                   "app::(anonymous namespace)::Local::touch() in app::run(int)::Nested::call()"}));
}

TEST_F(Names, TellLambdasAndStaticOverloadsApart) {
  const auto inlined_into_run = [&](const char* debug_flag) {
    const std::string program = compile("tests/programs/same_names.cpp", {"-O2", debug_flag}, "g++");
    const Symbol& run = *session.frame_in(program, 0).module->symbols().named("_Z3runi").at(0);
    std::set<std::string> names;
    for (ElfAddress address = run.range.start; address < run.range.end; address = address + 1) {
      const std::vector<SourceFrame>& chain = session.locate(session.frame_at(program, address)).chain;
      if (chain.size() == 2) names.emplace(chain[0].function);
    }
    return names;
  };
  // The first three are as c++filt spells the symbols that the functions get at -O0.
  EXPECT_THAT(inlined_into_run("-g"),
              testing::UnorderedElementsAre(
                  "add(int)", "add((anonymous namespace)::Point const&, unsigned long)", "void both<long>(long)",
                  testing::MatchesRegex(R"(run::\{lambda@22:[0-9]+\}::operator\(\)\(int\) const)"),
                  testing::MatchesRegex(R"(run::\{lambda@23:[0-9]+\}::operator\(\)\(int\) const)")));
  EXPECT_EQ(inlined_into_run("-g1").size(), 5U);
}

#ifdef __x86_64__
TEST_F(Names, OfAssemblyLabelsAreThoseOfTheirFunction) {
  const std::string program =
      compile("tests/programs/assembly_labels.s", {"-shared", "-nostdlib", "-Wa,-L", "-Wl,--discard-none"});
  const auto name_at = [&](const char* label) {
    return session.locate(session.frame_at(program, {address_by_nm(program, label)})).label;
  };
  EXPECT_EQ(name_at("nasm_style.loop"), "nasm_style");
  EXPECT_EQ(name_at("..@7.in_macro"), "nasm_style");
  EXPECT_EQ(name_at("again"), "gas_style");
  EXPECT_EQ(name_at("inside_entry"), "with_cfi");
  EXPECT_EQ(name_at("untyped_function"), "untyped_function");
}

TEST_F(Names, NeverComeFromANeighbour) {
  const std::string full = compile("tests/programs/odd_symbols.s", {"-shared", "-nostdlib"});
  shell(folder, "strip -o app " + full);
  for (const std::string& path : {full, app}) {
    for (const std::string symbol : {"sized", "unsized"}) {
      const ElfAddress start{address_by_nm(full, symbol)};
      EXPECT_EQ(session.locate(session.frame_at(path, start + 1)).label, symbol) << path;
      EXPECT_EQ(session.locate(session.frame_at(path, start + 3)).label,
                fmt::format("{}+{:#x}", base_name(path), start.value + 2));
    }
  }
}
#endif

TEST_F(Names, OfAReturnAddressAreThoseOfItsCall) {
  const TrueInlineStack truth = build_inlined();
  Frame frame = session.frame_in(app, truth.call_offset + 1);
  frame.is_return_address = true;
  EXPECT_EQ(&session.locate(frame), &session.locate(session.frame_in(app, truth.call_offset)));
}

TEST_F(Names, AreSharedWithinAFunctionButNotAcrossInlinedCalls) {
  const TrueInlineStack truth = build_inlined();
  session.options = {.lines = false, .shares_locations = true};
  const Location& call = session.locate(session.frame_in(app, truth.call_offset));
  ASSERT_GT(call.chain.size(), 1);
  EXPECT_NE(&session.locate(session.frame_in(app, call.function_start.value().value)), &call);

  NamingSession flat;
  flat.options = {.inlines = false, .lines = false, .shares_locations = true};
  const Location& holder = flat.locate(flat.frame_in(app, truth.call_offset));
  EXPECT_EQ(&flat.locate(flat.frame_in(app, holder.function_start.value().value)), &holder);
  EXPECT_NE(&flat.locate(flat.frame_in(app, holder.function_start.value().value - 1)), &holder);
}

TEST_F(Names, WithoutInlinesAreAtTheOutermostCall) {
  const TrueInlineStack truth = build_inlined();
  session.options.inlines = false;
  EXPECT_EQ(session.stack_at(session.frame_in(app, truth.call_offset)), truth.stack.substr(truth.stack.find("holder")));
}

TEST_F(Names, FollowTheSourceMapByWholeFolders) {
  const TrueInlineStack truth = build_inlined();
  session.options.source_map = {{source_path("tests/prog"), "/wrong"}, {source_path("tests/"), "/new place"}};
  EXPECT_EQ(session.locate(session.frame_in(app, truth.call_offset)).chain[0].file, "/new place/programs/inlined.c");
}

TEST_F(Names, StopWhenTheBinaryIsTruncated) {
  const TrueInlineStack truth = build_inlined();
  const Location& before = session.locate(session.frame_in(app, truth.call_offset));
  shell(folder, "truncate -s 0 app");
  EXPECT_EQ(session.locate(session.frame_in(app, truth.call_offset - 1)).label, "[app]");
  EXPECT_EQ(before.label, "holder");
  EXPECT_TRUE(mentions(session.messages.text, "was overwritten")) << session.messages.text;
}

TEST_F(Names, HaveStandInsWhereNothingIsKnown) {
  EXPECT_EQ(session.locate({}).label, "[unknown]");
  EXPECT_EQ(session.locate({.address = {0x1234}}).label, "[unknown]");
  EXPECT_EQ(session.locate(session.frame_in("/gone/libx.so (deleted)", 8)).label, "[libx.so]");
  EXPECT_EQ(session.locate(session.frame_in("[sigpage]", 8)).label, "[sigpage]");
}

TEST_F(Names, FallBackOnSimpleperfsSymbols) {
  session.info.embedded_symbols["/system/libx.so"] = {
      EmbeddedSymbols::Kind::elf, 0x5000, 0x1000, {{0x5100, 0x10, "_Z1fv"}}};
  EXPECT_EQ(session.locate(session.frame_in("/system/libx.so", 0x110f)).label, "f()");
  EXPECT_EQ(session.locate(session.frame_in("/system/libx.so", 0x1110)).label, "[libx.so]");
}

TEST(Demangle, ReadsCppAndBothRustSchemes) {
  EXPECT_EQ(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
            "std::vector<int, std::allocator<int> >::push_back(int const&)");
  EXPECT_EQ(demangle("_Znwm@plt"), "operator new(unsigned long)@plt");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
  EXPECT_EQ(demangle("_Zbroken"), "_Zbroken");
  EXPECT_EQ(demangle("i"), "i") << "a C function, though it would demangle as a type";
}

TEST(Demangle, ReadsWhatNewerClangMakesOfConceptsAndEnableIf) {
  const TempDir folder;
  folder.write("new.cpp",
               "#include <concepts>\n"
               "template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> T by_trait(T n) { return n; }\n"
               "template <std::integral T> T by_concept(T n) { return n; }\n"
               "long use() { return by_trait(1L) + by_concept(2); }\n");
  std::vector<std::string> names;
  const std::string symbols = shell(folder, "$clang -std=c++20 -c new.cpp; nm -j new.o");
  for (const std::string_view symbol : lines_of(symbols)) names.push_back(demangle(symbol));
  EXPECT_THAT(names, testing::UnorderedElementsAre("use()", "long by_trait<long, 0>(long)",
                                                   testing::StartsWith("int by_concept<int>(int)")));
}

TEST(Demangle, ReadsDAndOcaml) {
  EXPECT_EQ(demangle("_D5shape6Circle4areaMFiZd"), "shape.Circle.area(int)");
  EXPECT_EQ(demangle("_DYNAMIC"), "_DYNAMIC");
  EXPECT_EQ(demangle("camlShape__$2b$2b_271"), "Shape.++_271");
  EXPECT_EQ(demangle("camlStdlib__List.map_12"), "Stdlib.List.map_12");
  EXPECT_EQ(demangle("camlStdlib__List$add_12"), "Stdlib.List.add_12");
  EXPECT_EQ(demangle("caml_call_gc"), "caml_call_gc");

  // Each parameter is a function of two of the one before.
  std::string doubling = "_D1fFPFiiZv";
  for (int level = 0; level < 60; ++level) doubling += level == 0 ? "PFQiQkZv" : "PFQkQmZv";
  EXPECT_EQ(demangle(doubling + "Zv"), doubling + "Zv");
}

TEST(Demangle, ReadsLongNamesAndLeavesHostileOnesAlone) {
  EXPECT_EQ(demangle("_Z2000" + std::string(2000, 'x') + "v"), std::string(2000, 'x') + "()");
  const std::string deep = "_Z1f" + std::string(4000, 'P') + "i";
  EXPECT_EQ(demangle(deep), deep);

  // Each parameter is a pair of the one before, so the last is 2^34 names long.
  std::string doubling = "_Z1f1a1pIS_S_E";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += fmt::format("S0_IS{0}_S{0}_E", previous);
  }
  EXPECT_EQ(demangle(doubling.substr(0, 25)), "f(a, p<a, a>, p<p<a, a>, p<a, a> >)");
  EXPECT_EQ(demangle(doubling), doubling);
}

TEST(Demangle, DropsOnlyTheSuffixesOfClones) {
  EXPECT_EQ(without_clone_suffix("parse.constprop.0.isra.0"), "parse");
  EXPECT_EQ(without_clone_suffix("_Z1fv.cold"), "_Z1fv");
  EXPECT_EQ(without_clone_suffix("parse.warm.0"), "parse");
  EXPECT_EQ(without_clone_suffix("parse.__part.2"), "parse");
  EXPECT_EQ(without_clone_suffix("_Z4taskv.resume"), "_Z4taskv");
  EXPECT_EQ(without_clone_suffix("camlQueue.cleanup"), "camlQueue.cleanup");
  EXPECT_EQ(without_clone_suffix("Server.destroy"), "Server.destroy");
  const std::string rust = "_ZN54_$LT$app..actor..Worker$u20$as$u20$app..cold..Task$GT$3run17h0123456789abcdefE";
  EXPECT_EQ(without_clone_suffix(rust), rust);
  EXPECT_EQ(without_clone_suffix(rust + ".llvm.42"), rust);
  EXPECT_EQ(without_clone_suffix("main._omp_fn.0"), "main._omp_fn.0");
  EXPECT_EQ(without_clone_suffix("sort.partition"), "sort.partition");
}

}  // namespace
}  // namespace regprof::test
