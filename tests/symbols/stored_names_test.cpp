#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

class NamesInRecording : public NamingTest {
 protected:
  /// Builds the program, and leaves its call's names where `session` reads them.
  TrueInlineStack record(const std::string& script) {
    shell(folder, script);
    TrueInlineStack truth(app);
    build_id = ElfFile::open(app)->build_id();
    NamingSession recorder;
    recorder.collector().add(recorder.frame_in(app, truth.call_offset), {});
    session.info.stored_names = recorder.collector().take();
    return truth;
  }

  BuildId build_id;
};

TEST_F(NamesInRecording, OutliveTheBinaryAndAnExport) {
  const TrueInlineStack truth = record(inlined_build("gcc -g"));
  const auto start = ElfFile::open(app)->offset_of({address_by_nm(app, "holder")});
  shell(folder, "rm app");
  const Frame frame = session.frame_in(app, truth.call_offset, build_id);
  EXPECT_EQ(session.stack_at(frame), truth.stack);
  EXPECT_EQ(session.locate(frame).function_start, start);
  EXPECT_EQ(session.locate(frame).chain[0].file, source_path("tests/programs/inlined.c"));

  session.collector().add(frame, {});
  EXPECT_EQ(session.collector().take(), session.info.stored_names);
}

TEST_F(NamesInRecording, OutliveARebuildWithOrWithoutBuildIds) {
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const TrueInlineStack truth = record(inlined_build("gcc -g", flag));
    shell(folder, inlined_build("gcc -g -Dholder=renamed"));
    NamingSession reader;
    reader.info.stored_names = session.info.stored_names;
    EXPECT_EQ(reader.stack_at(reader.frame_in(app, truth.call_offset, build_id)), truth.stack) << flag;
  }
}

TEST_F(NamesInRecording, OfAFileWithoutABuildIdAreNeverAddedToFromItsSuccessor) {
  const TrueInlineStack truth = record(inlined_build("gcc", "-Wl,--build-id=none"));
  shell(folder, inlined_build("gcc -g -Dholder=renamed", "-Wl,--build-id=none"));
  EXPECT_EQ(session.stack_at(session.frame_in(app, truth.call_offset)), "holder 0\n");
}

TEST_F(NamesInRecording, GiveWayToADebugFileEvenWithoutTheBinary) {
  const TrueInlineStack truth =
      record(inlined_build("gcc -g", "-no-pie") + "objcopy --only-keep-debug app kept; strip app");
  shell(folder, fmt::format("id={}; to=usr/lib/debug/.build-id/${{id:0:2}}; mkdir -p $to; mv kept $to/${{id:2}}.debug",
                            build_id.hex()));
  session.options.sysroot = folder.path();
  EXPECT_EQ(session.stack_at(session.frame_in(app, truth.call_offset, build_id)), truth.stack);
}

TEST_F(NamesInRecording, WinOverAStrippedCopy) {
  const TrueInlineStack truth = record(inlined_build("gcc"));
  shell(folder, "strip app");
  EXPECT_EQ(session.stack_at(session.frame_in(app, truth.call_offset, build_id)), "holder 0\n");
}

TEST_F(NamesInRecording, CoverTheKernelAndOnlyWhatWasHitSinceTheLastFile) {
  NamingSession recorder;
  recorder.options.kallsyms = folder.write("kallsyms", "ffff0000 T first\nffff0100 T second\n");
  const Frame first{.address = {0xffff0010}, .mode = Mode::kernel};
  const Frame second{.address = {0xffff0110}, .mode = Mode::kernel};
  for (const Frame& frame : {first, second}) recorder.collector().add(frame, {});
  EXPECT_FALSE(recorder.collector().take().empty());
  EXPECT_TRUE(recorder.collector().take().empty());
  recorder.collector().add(second, {});
  session.info.stored_names = recorder.collector().take();
  EXPECT_EQ(session.locate(first).label, "[kernel]");
  EXPECT_EQ(session.locate(second).label, "second");
  EXPECT_EQ(session.locate({.address = second.address, .mode = Mode::guest_kernel}).label, "[guest-kernel]");
}

TEST_F(NamesInRecording, ThatAreDamagedNeverGiveAWrongName) {
  const TrueInlineStack truth = record(inlined_build("gcc -g"));
  shell(folder, "rm app");
  for (std::size_t at = 0; at < session.info.stored_names.size(); ++at) {
    NamingSession reader;
    reader.info.stored_names = session.info.stored_names;
    reader.info.stored_names[at] ^= std::byte{4};
    const std::string stack = reader.stack_at(reader.frame_in(app, truth.call_offset, build_id));
    EXPECT_EQ(stack, mentions(reader.messages.text, "stored names") ? " 0\n" : truth.stack) << at;
  }
}

}  // namespace
}  // namespace regprof::test
