#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/binaries.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class OtherProfiles : public testing::Test {
 protected:
  RunResult command(const Arguments& arguments) { return run_regprof(arguments, {.folder = folder_.path()}); }
  json json_of(Arguments arguments) {
    arguments.emplace_back("--json");
    return json::parse(regprof_output(arguments, {.folder = folder_.path()}));
  }
  /// `$regprof` is the program.
  std::string script(const std::string& text) { return shell(folder_, "regprof=" + regprof_path() + "\n" + text); }

  static std::map<std::string, std::uint64_t> self_weights(const json& event) {
    std::map<std::string, std::uint64_t> weights;
    for (const json& entry : event["entries"]) {
      if (entry["self_weight"] != 0) weights[entry["name"]] += entry["self_weight"].get<std::uint64_t>();
    }
    return weights;
  }

  TempDir folder_;
  const std::string stacks_ = "main;parse 3000\nmain;render 1000\nmain;save 1000\nmain;wait 1\n";
  const std::string file_ = folder_.write("app.folded", stacks_);
};

TEST_F(OtherProfiles, OfGoHaveTheSumsThatGosOwnToolShows) {
  REQUIRE_PROGRAM("go");
  // On a busy machine, Go would charge any number of the samples in `spin` to runtime.asyncPreempt.
  output_of({build_go(folder_, "self_profile")},
            {.folder = folder_.path(), .environment = {"GODEBUG=asyncpreemptoff=1"}});
  const auto flat_by_pprof = [&](const std::string& arguments, const std::string& function) {
    return std::stoull(script("go tool pprof -top -nodefraction=0 " + arguments + " | grep ' " + function + "$'"));
  };
  const json cpu = json_of({"report", "-i", "cpu.pprof"});
  EXPECT_EQ(self_weights(cpu["events"][0]).at("main.spin"), flat_by_pprof("-unit=ns cpu.pprof", "main.spin"));
  EXPECT_EQ(json_of({"report", "-i", "cpu.pprof", "--by", "label:job"})["events"][0]["entries"][0]["name"], "spin");

  const json heap = json_of({"report", "-i", "heap.pprof"});
  ASSERT_EQ(heap["events"].size(), 4);
  EXPECT_EQ(heap["events"][0]["name"], "inuse_space");
  EXPECT_EQ(self_weights(heap["events"][0]).at("main.hoard"), flat_by_pprof("-unit=B heap.pprof", "main.hoard"));
  EXPECT_THAT(command({"export", "-i", "heap.pprof", "-o", "copy.pb.gz"}).err, Not(HasSubstr("-pgo")));
  EXPECT_THAT(command({"export", "-i", "heap.pprof", "--format", "folded"}).err, HasSubstr("the numbers are bytes"));
}

TEST_F(OtherProfiles, IncludeOurOwnExports) {
  const Arguments recording{"-i", source_path("tests/fixtures/format-1/waits.data"), "--sysroot", folder_.path()};
  Arguments writing{"export", "-o", "own.pb.gz"};
  Arguments reading{"report", "--wall"};
  for (Arguments* arguments : {&writing, &reading})
    arguments->insert(arguments->end(), recording.begin(), recording.end());
  ASSERT_EQ(command(writing).status, 0);
  EXPECT_EQ(self_weights(json_of({"report", "--wall", "-i", "own.pb.gz"})["events"][0]),
            self_weights(json_of(reading)["events"][0]));
}

TEST_F(OtherProfiles, ComeThroughPipesAndGzip) {
  for (const char* way : {"-i app.folded", "-i - <app.folded", "-i <(cat app.folded)", "-i <(gzip <app.folded)",
                          "-i - < <(gzip <app.folded >z; head -c 11 z; sleep 0.05; tail -c +12 z)",
                          "-i - < <(head -c 2 app.folded; sleep 0.05; tail -c +3 app.folded)"}) {
    EXPECT_EQ(script(std::string("$regprof export --format folded ") + way), stacks_) << way;
  }
  EXPECT_EQ(command({"export", "--format", "folded", "-i", file_}).err, "");
  script("gzip <app.folded | head -c -6 >cut.gz");
  EXPECT_THAT(command({"report", "-i", "cut.gz"}).err, HasSubstr("cut off"));
}

TEST_F(OtherProfiles, LeaveARecordingOnAPipeWhole) {
  const std::string path = source_path("tests/fixtures/format-1/pipe.data");
  const std::string expected = script("$regprof export --format folded -i " + path);
  for (const char* filter : {"cat", "gzip"})
    EXPECT_EQ(script(filter + (" <" + path) + " | $regprof export --format folded -i -"), expected) << filter;
}

TEST_F(OtherProfiles, AreNeverCalledGood) {
  EXPECT_THAT(command({"report", "-i", file_}).out, testing::AllOf(HasSubstr("not audited"), Not(HasSubstr("0 lost"))));
  EXPECT_THAT(command({"audit", "-i", file_}).out, testing::StartsWith("Unknown"));
  for (const char* reader : {"report", "audit"}) {
    const json result = json_of({reader, "-i", file_});
    EXPECT_EQ(result["verdict"], "unknown");
    EXPECT_EQ(result["lost"], nullptr);
  }
}

TEST_F(OtherProfiles, KeepTheirSumsInFormatsOfSingleSamples) {
  const json tracks = json::parse(command({"export", "--format", "speedscope", "-i", file_}).out)["profiles"];
  EXPECT_EQ(tracks.at(0)["endValue"], 5001);
  EXPECT_EQ(json::parse(command({"export", "--format", "firefox", "-i", file_}).out)["threads"][0]["samples"]["length"],
            5001);
  EXPECT_EQ(command({"view", "--no-open", "-i", file_}).status, 0);
}

TEST_F(OtherProfiles, AreComparedWithAWordOnTheirNoise) {
  folder_.write("new.folded", "main;parse 3020\nmain;render 2000\nmain;save 990\nmain;wait 2\n");
  folder_.write("both.folded", "main;parse 3000 3020\nmain;render 1000 2000\nmain;save 1000 990\nmain;wait 1 2\n");
  const json functions = json_of({"diff", "app.folded", "new.folded"})["functions"];
  EXPECT_EQ(functions[0]["name"], "render");
  EXPECT_EQ(functions[0]["verdict"], "slower");
  EXPECT_EQ(json_of({"diff", "both.folded", "both.folded"})["functions"], functions);
  EXPECT_THAT(command({"diff", "app.folded", "new.folded"}).err, HasSubstr("only assumed"));
}

TEST_F(OtherProfiles, AreRefusedWhereSingleSamplesAreNeeded) {
  for (Arguments arguments : std::vector<Arguments>{{"script"},
                                                    {"annotate", "parse"},
                                                    {"values", "--value", "arg1"},
                                                    {"export", "-o", "copy.data"},
                                                    {"report", "--from", "1s"},
                                                    {"report", "--by", "field"}}) {
    arguments.insert(arguments.end(), {"-i", file_});
    const RunResult result = command(arguments);
    EXPECT_NE(result.status, 0) << arguments[0];
    EXPECT_THAT(result.err, HasSubstr("only sums")) << arguments[0];
  }
}

TEST_F(OtherProfiles, OtlpIsWhatTheOfficialDecoderExpects) {
  const char* python = std::getenv("REGPROF_TEST_PYTHON");
  if (python == nullptr || run({python, "-c", "import opentelemetry.proto"}).status != 0)
    GTEST_SKIP() << "needs opentelemetry-proto";
  const std::string path = source_path("tests/fixtures/format-2/mixed.data");
  ASSERT_EQ(command({"export", "-i", path, "--sysroot", folder_.path(), "-o", "out.otlp"}).status, 0);
  const json decoded =
      json::parse(output_of({python, source_path("tests/programs/formats/decode_otlp.py"), folder_ / "out.otlp"}));
  const json report = json_of({"report", "-i", path, "--sysroot", folder_.path()});
  EXPECT_EQ(decoded["resource"]["host.name"], "example");
  EXPECT_EQ(decoded["resource"][report["labels"][0]["key"]], report["labels"][0]["value"]);
  ASSERT_EQ(decoded["profiles"].size(), report["events"].size());
  for (const json& event : report["events"]) {
    const std::string name = event["name"];
    const json& profile = decoded["profiles"].at(name == "off-cpu"               ? "off_cpu"
                                                 : name.starts_with("cpu-clock") ? "cpu"
                                                                                 : name);
    EXPECT_EQ(profile["total"], event["weight"]) << name;
    // A report charges a wait to its user code.
    if (name != "off-cpu") {
      EXPECT_EQ(profile["leaves"], json(self_weights(event))) << name;
    }
  }
}

}  // namespace
}  // namespace regprof::test
