#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/text/text.h"
#include "regprof/profile.h"
#include "regprof/recording.h"
#include "stream/made_recording.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t kImageBase = 0x400000;
constexpr std::uint64_t kSp = 0x7ffc00001000;
constexpr std::uint64_t kToyMark = 0x70e0000000000000;

/// The interpreter of a toy language, which leaves a mark and a line number on the C stack for each of its calls.
class ToyRuntime final : public Runtime {
 public:
  std::size_t name_bytes = 0;
  /// It also claims a frame at this address.
  std::optional<Address> stray;

  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return space.find({kImageBase}) != nullptr; }
  [[nodiscard]] std::unique_ptr<ScriptReader> make_script_reader() const override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public ScriptReader {
   public:
    explicit Reader(const ToyRuntime& toy) : toy_(toy) {}

    bool read(const ScriptContext& context, std::vector<regprof::ScriptFrame>& frames) override {
      const UnwindContext& task = context.task;
      if (toy_.stray) frames.push_back({{"toy", "stray"}, *toy_.stray});
      const Words stack(task.memory.stack.bytes, std::endian::little);
      for (std::size_t index = 0; index < stack.size(); ++index) {
        if (stack[index] >> 32 != kToyMark >> 32) continue;
        const auto line = static_cast<std::uint32_t>(stack[index]);
        const std::string& name = names_.emplace_back("toy" + std::to_string(line) + std::string(toy_.name_bytes, '_'));
        frames.push_back({{"toy", name, "main.toy", line}, task.memory.stack.start + 8 * index});
      }
      return true;
    }

   private:
    const ToyRuntime& toy_;
    std::deque<std::string> names_;
  };
};

class ScriptFrames : public testing::Test {
 protected:
  ScriptFrames() { recording.runtimes = runtimes; }

  /// `wide` runs two script calls, `middle` none, and `outer` one.
  SeenSample read() {
    const std::uint64_t pc = recording.at("in_wide");
    return recording.read({.ip = pc,
                           .callchain = {PERF_CONTEXT_USER, pc},
                           .user_regs = Slots{{"ip", pc}, {"sp", kSp}},
                           .stack = {kToyMark + 3, 0, 0, 0, kToyMark + 2, recording.at("after_wide"),  // wide
                                     0, recording.at("after_middle"),                                  // middle
                                     kToyMark + 1, 0, 0, recording.at("after_outer")}});               // outer
  }

  ToyRuntime toy;
  std::array<const Runtime*, 1> runtimes{&toy};
  MadeRecording recording;
};

TEST_F(ScriptFrames, StandBeforeTheNativeFrameWhoseStackHoldsThem) {
  const SeenSample sample = read();
  EXPECT_THAT(sample.functions, ElementsAre("toy3", "toy2", "wide", "middle", "toy1", "outer", "_start"));
  EXPECT_EQ(sample.frames[4].address.value, recording.at("after_middle"));
  EXPECT_EQ(sample.frames[4].via, Via::cfi);
  EXPECT_EQ(sample.stack_end, StackEnd::root);
}

TEST_F(ScriptFrames, OneOutsideTheWalkedStackIsLeftOut) {
  toy.stray = Address{kSp - 8};
  const SeenSample sample = read();
  EXPECT_THAT(sample.functions, ElementsAre("toy3", "toy2", "wide", "middle", "toy1", "outer", "_start"));
  EXPECT_EQ(sample.stack_end, StackEnd::torn_script);
}

TEST_F(ScriptFrames, AreStoredForAReaderThatLacksTheRuntime) {
  const SeenSample live = read();
  EXPECT_EQ(recording.read_converted().functions, live.functions);

  const auto sample =
      nlohmann::json::parse(regprof_output({"script", "--format", "jsonl", "-i", recording.converted_path()}));
  const nlohmann::json& script = sample["frames"][1];
  const nlohmann::json& native = sample["frames"][2];
  EXPECT_EQ(script["runtime"], "toy");
  EXPECT_EQ(script["file"], "main.toy");
  EXPECT_EQ(script["line"], 2);
  EXPECT_EQ(native.at("runtime"), nullptr);
  for (const char* shared : {"address", "module", "via"}) EXPECT_EQ(script[shared], native[shared]);
  EXPECT_EQ(regprof_output({"export", "--format", "folded", "-i", recording.converted_path()}),
            "[unknown];_start;outer;toy1;middle;wide;toy2;toy3 1\n");
}

TEST_F(ScriptFrames, HaveTheirRuntimeInTheLibrary) {
  read();
  recording.read_converted();
  const auto expect_runtimes = [](std::size_t frames, const SampleDetails& details) {
    std::vector<std::string_view> found(frames);
    for (std::size_t frame = 0; frame < frames; ++frame) found[frame] = details.runtime(frame);
    EXPECT_THAT(found, ElementsAre("toy", "toy", "", "", "toy", "", ""));
  };
  Recording samples(recording.converted_path());
  expect_runtimes(samples.next()->frames.size(), samples.details());

  LoadedProfile merged;
  merged.merge(ProfileLoader().load(recording.converted_path()));
  ASSERT_EQ(merged.samples(), 1U);
  merged.for_each_stack([&](const StackTotal& stack) { expect_runtimes(stack.frames().size(), stack.details()); });
}

TEST_F(ScriptFrames, PerfSeesTheNativeOnes) {
  REQUIRE_PROGRAM("perf");
  read();
  recording.read_converted();
  const std::string text = output_of({"perf", "script", "-F", "ip", "-i", recording.converted_path()});
  std::vector<std::uint64_t> offsets;
  // Some versions print the address, and others its offset in the file.
  for (const std::string_view line : lines_of(text)) offsets.push_back(parse_hex(line).value() % kImageBase);
  const auto at = [&](const char* label) { return recording.at(label) - kImageBase; };
  EXPECT_THAT(offsets, ElementsAre(at("in_wide"), at("after_wide"), at("after_middle"), at("after_outer")));
}

TEST_F(ScriptFrames, ThatOverflowARecordCutTheStackAndSaySo) {
  toy.name_bytes = 25000;
  const SeenSample live = read();
  const SeenSample stored = recording.read_converted();
  EXPECT_EQ(stored.stack_end, StackEnd::frame_limit);
  EXPECT_EQ(stored.functions, std::vector(live.functions.begin(), live.functions.begin() + 4));
}

}  // namespace

}  // namespace regprof::test
