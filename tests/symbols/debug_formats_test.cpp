// One program, built with each linker and debug format. It prints its own true inline stack.

#include "elf/symbol_table.h"
#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

struct BuildCase {
  std::string name;
  std::string script;
  std::string needs = "gcc";
};

void PrintTo(const BuildCase& build, std::ostream* out) { *out << build.name; }

std::vector<BuildCase> build_cases() {
  const std::string plain = inlined_build("gcc -g");
  const std::string split_off = "objcopy --only-keep-debug app app.dbg; objcopy -S --add-gnu-debuglink=app.dbg app; ";
  const std::string pack = " -e app -o app.dwp; rm *.dwo";
  return {
      {"bfd", inlined_build("gcc -g", "-fuse-ld=bfd")},
      {"gold", inlined_build("gcc -g", "-fuse-ld=gold"), "ld.gold"},
      {"lld", inlined_build("gcc -g", "-fuse-ld=lld"), "ld.lld"},
      {"mold", inlined_build("gcc -g", "-fuse-ld=mold"), "mold"},
      {"no_pie", inlined_build("gcc -g", "-no-pie")},
      {"static", inlined_build("gcc -g", "-static")},
      {"static_pie", inlined_build("gcc -g", "-static-pie")},
      {"gc_sections", inlined_build("gcc -g -ffunction-sections", "-Wl,--gc-sections")},
      {"lto", inlined_build("gcc -g -flto")},
#ifdef __x86_64__
      {"i386", inlined_build("gcc -g -m32")},
      {"i386_split", inlined_build("gcc -g -m32 -gsplit-dwarf")},
#endif
      {"dwarf3", inlined_build("gcc -gdwarf-3")},
      {"dwarf4", inlined_build("gcc -gdwarf-4")},
      {"dwarf64", inlined_build("gcc -g -gdwarf64")},
      {"clang_dwarf4", inlined_build("$clang -gdwarf-4")},
      {"clang_dwarf5", inlined_build("$clang -gdwarf-5")},
      {"clang_line_tables", inlined_build("$clang -gline-tables-only")},
      {"some_units_in_aranges", plain + "$clang -g -O2 -c $programs/inlined.c -o main.o; gcc other.o main.o -o app"},
      {"no_symbol_table", plain + "strip --keep-section='.debug_*' app"},
      {"zlib", plain + "objcopy --compress-debug-sections=zlib app"},
      {"zdebug", plain + "objcopy --compress-debug-sections=zlib-gnu app"},
      {"zstd", plain + "objcopy --compress-debug-sections=zstd app"},
      {"debuglink", plain + split_off},
      {"debuglink_in_subfolder", plain + split_off + "mkdir .debug; mv app.dbg .debug"},
      {"debuglink_by_checksum", inlined_build("gcc -g", "-Wl,--build-id=none") + split_off},
      {"dwo4", inlined_build("gcc -gdwarf-4 -gsplit-dwarf")},
      {"dwo5", inlined_build("gcc -gdwarf-5 -gsplit-dwarf")},
      {"dwo_with_type_units", inlined_build("gcc -g -gsplit-dwarf -fdebug-types-section")},
      {"dwo_moved", "mkdir old; cd old; " + inlined_build("gcc -g -gsplit-dwarf") + "mv app *.dwo .."},
      {"clang_dwo4", inlined_build("$clang -gdwarf-4 -gsplit-dwarf")},
      {"clang_dwo5", inlined_build("$clang -gdwarf-5 -gsplit-dwarf")},
      {"dwp4", inlined_build("gcc -gdwarf-4 -gsplit-dwarf") + "dwp" + pack, "dwp"},
      {"clang_dwp4", inlined_build("$clang -gdwarf-4 -gsplit-dwarf") + "llvm-dwp" + pack, "llvm-dwp"},
      {"clang_dwp5", inlined_build("$clang -gdwarf-5 -gsplit-dwarf") + "llvm-dwp" + pack, "llvm-dwp"},
      {"dwz", plain + "cp app twin; dwz -m $PWD/common app twin", "dwz"},
      {"dwz_relative", plain + "cp app twin; mkdir z; dwz -r -m z/common app twin; " + split_off, "dwz"},
      {"dwz_dwarf5", plain + "cp app twin; dwz -5 -m $PWD/common app twin", "dwz"},
  };
}

class DebugFormat : public NamingTest, public testing::WithParamInterface<BuildCase> {};

TEST_P(DebugFormat, GivesTheTrueInlineStackAndLines) {
  REQUIRE_PROGRAM(GetParam().needs);
  shell(folder, GetParam().script);
  const TrueInlineStack truth(app);
  const Frame frame = session.frame_in(app, truth.call_offset);
  EXPECT_EQ(session.stack_at(frame), truth.stack);
  for (const SourceFrame& source : session.locate(frame).chain) {
    EXPECT_EQ(source.file, source_path("tests/programs/inlined.c"));
  }
  EXPECT_EQ(session.messages.text, "");
}

INSTANTIATE_TEST_SUITE_P(, DebugFormat, testing::ValuesIn(build_cases()), [](auto& test) { return test.param.name; });

class DebugFiles : public NamingTest {};

TEST_F(DebugFiles, SplitDwarfEqualsWholeDwarfAtEveryAddress) {
  for (const std::string compiler : {"gcc -gdwarf-4", "gcc -gdwarf-5", "$clang -gdwarf-4", "$clang -gdwarf-5",
                                     "gcc -gdwarf-4 -fno-reorder-functions", "gcc -gdwarf-5 -fno-reorder-functions"}) {
    shell(folder, inlined_build(compiler) + "mv app whole; " + inlined_build(compiler + " -gsplit-dwarf"));
    NamingSession names;
    const Range<ElfAddress> holder = names.frame_in(app, 0).module->symbols().named("holder").at(0)->range;
    for (ElfAddress address = holder.start; address < holder.end; address = address + 1) {
      ASSERT_EQ(names.stack_at(names.frame_at(app, address)), names.stack_at(names.frame_at(folder / "whole", address)))
          << compiler << " at " << address.value;
    }
  }
}

TEST_F(DebugFiles, AreFoundInABuildIdFolderOfTheSysroot) {
  shell(folder, inlined_build("gcc -g"));
  const TrueInlineStack truth(app);
  shell(folder, fmt::format("id={}; to=usr/lib/debug/.build-id/${{id:0:2}}; mkdir -p $to; "
                            "objcopy --only-keep-debug app $to/${{id:2}}.debug; strip app",
                            build_id_by_readelf(app)));
  session.options.sysroot = folder.path();
  EXPECT_EQ(session.stack_at(session.frame_in("/app", truth.call_offset)), truth.stack);
}

TEST_F(DebugFiles, OfAnotherBuildAreNotUsed) {
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    shell(folder, inlined_build("gcc -g", flag) +
                      "cp app app.dbg; objcopy -S --add-gnu-debuglink=app.dbg app; mv app kept; " +
                      inlined_build("gcc -g -fno-inline -funroll-loops", flag) + "mv app app.dbg; mv kept app");
    NamingSession names;
    EXPECT_EQ(names.stack_at(names.frame_in(app, TrueInlineStack(app).call_offset)), " 0\n") << flag;
  }
}

TEST_F(DebugFiles, ADwoThatIsStaleOrAFifoCostsOnlyTheInlinedFrames) {
  for (const std::string damage : {"cp other.dwo main.dwo", "rm main.dwo; mkfifo main.dwo"}) {
    shell(folder, inlined_build("gcc -g -gsplit-dwarf") + damage);
    NamingSession names;
    const Location& location = names.locate(names.frame_in(app, TrueInlineStack(app).call_offset));
    ASSERT_EQ(location.chain.size(), 1U);
    EXPECT_EQ(location.chain[0].function, "holder");
    EXPECT_TRUE(mentions(names.messages.text, "main.dwo is missing or from another build")) << names.messages.text;
  }
}

TEST_F(DebugFiles, MiniDebugInfoNamesLocalFunctions) {
  REQUIRE_PROGRAM("xz");
  shell(folder, inlined_build("gcc -g") +
                    "objcopy --only-keep-debug app mini; objcopy -S -K holder mini; xz mini; "
                    "objcopy -S --add-section .gnu_debugdata=mini.xz app");
  EXPECT_EQ(session.stack_at(session.frame_in(app, TrueInlineStack(app).call_offset)), "holder 0\n");
}

TEST_F(DebugFiles, WithoutAnyCodeIsGroupedByItsUnwindEntry) {
  shell(folder, inlined_build("gcc") + "cp app full; strip app");
  const FileOffset start = ElfFile::open(app)->offset_of({address_by_nm(folder / "full", "holder")}).value();
  const Location& location = session.locate(session.frame_in(app, TrueInlineStack(app).call_offset));
  EXPECT_EQ(location.chain.at(0).function, "");
  EXPECT_EQ(location.function_start, start);
  EXPECT_EQ(location.label, fmt::format("app+{:#x}", start.value));
}

}  // namespace
}  // namespace regprof::test
