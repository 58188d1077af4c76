#include "import/file_kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "import/folded_reader.h"
#include "import/pprof_message.h"
#include "perfdata/header/file_header.h"
#include "regprof/error.h"

namespace regprof {
namespace {

using namespace std::string_view_literals;

/// A file is of this kind if it starts with `prefix` and has `mark` near its start.
struct OtherKind {
  std::string_view prefix;
  std::string_view mark;
  std::string_view kind;
  std::string_view remedy;
};

constexpr std::string_view kRecordAgain = "Record the program with `regprof record`, or convert the file to pprof.";
constexpr std::string_view kNameItsSource = "Name the recording or the folded stacks that it was made from.";
constexpr std::string_view kNameThePerfData = "Name the perf.data that it was made from.";
constexpr std::string_view kAskForBinary = "Fetch the profile again without `debug=` in its address.";

/// The first that fits counts.
constexpr auto kBinaryKinds = std::to_array<OtherKind>({
    {"FLR\0"sv, "", "a Java Flight Recorder file", "Convert it to folded stacks, as async-profiler's jfrconv does."},
    {"Nettrace", "", "a .NET event trace", "Record the program with `regprof record`."},
    {"gmon", "", "gprof's gmon.out, which has no stacks", "Record the program with `regprof record`."},
    {"\x81rforpl\xff", "", "LLVM's instrumented profile", "Read it with llvm-profdata."},
    {"\xfflprofi\x81", "", "LLVM's instrumented profile", "Read it with llvm-profdata."},
    {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "", "a CPU profile of gperftools",
     "Convert it with `pprof -proto PROGRAM FILE`."},
    {"\xfb", ".py", "Python's cProfile statistics, which have no stacks",
     "Record with `regprof record -- python3 ...`."},
    {"go 1.", " trace", "a Go execution trace", "Take a profile from it with `go tool trace -pprof=sched FILE`."},
    {"", "ustar", "a tar archive", "Unpack it, and name the profile inside."},
    {"\x89PNG", "", "a picture", kNameItsSource},
    {"\x1f\x8b", "", "compressed twice", "Pipe it in: zcat FILE | regprof COMMAND -i -"},
});

constexpr auto kTextKinds = std::to_array<OtherKind>({
    {"{", "speedscope", "a speedscope profile", "Have its tool write folded stacks, as `py-spy record -f raw` does."},
    {"{", "\"callFrame\"", "a V8 .cpuprofile", "Record with `regprof record -- node ...`, or convert it to pprof."},
    {"{", "\"traceEvents\"", "a Chrome trace", kRecordAgain},
    {"[", "\"ph\"", "a Chrome trace", kRecordAgain},
    {"{", "\"meta\"", "a Firefox Profiler file", kRecordAgain},
    {"{", "\"frames\"", "the output of `regprof script`", "Name the recording that it was made from."},
    {"{\"", "", "JSON", kNameItsSource},
    {"{\n", "", "JSON", kNameItsSource},
    {"{\r", "", "JSON", kNameItsSource},
    {"<!", "<html", "a web page", "Open it in a browser. If it is a download, check its address."},
    {"<html", "", "a web page", "Open it in a browser. If it is a download, check its address."},
    {"<", "<svg", "an SVG picture", kNameItsSource},
    {"<?xml", "", "XML", kRecordAgain},
    {"#!", "", "a script", "Record it first, with `regprof record -- SCRIPT`."},
    {"", "# Total Lost Samples: ", "the output of `perf report`", kNameThePerfData},
    {"", "# Overhead", "the output of `perf report`", kNameThePerfData},
    {"", "\nevents: ", "a Callgrind profile, which has no stacks", "Record the program with `regprof record`."},
    {"", " profile: total ", "a Go profile as text", kAskForBinary},
    {"goroutine ", "]:", "a dump of goroutines", kAskForBinary},
    {"heap profile: ", "", "a heap profile as text", "Convert it with `pprof -proto PROGRAM FILE`."},
    {"--- ", "cycles/second=", "a Go profile as text", kAskForBinary},
    {"v ", "\nx ", "a heaptrack file", "Convert it with `heaptrack_print --print-flamegraph OUT FILE`."},
    {"", "([kernel.kallsyms])\n", "the output of `perf script`", kNameThePerfData},
    {"", ": \n\t", "the output of `perf script`", kNameThePerfData},
    {"", ":\n\t", "the output of `perf script`, or other stacks with a frame on each line",
     "Name the perf.data that it was made from, or fold it with one of FlameGraph's stackcollapse scripts."},
});

[[noreturn]] void refuse_as(std::string_view kind, std::string_view remedy) {
  throw Error(fmt::format("it seems to be {}, not a recording, pprof or folded stacks", kind), std::string(remedy));
}

void refuse_if_among(std::span<const OtherKind> kinds, std::string_view start) {
  constexpr std::size_t kNear = 4096;
  for (const OtherKind& other : kinds) {
    if (!start.starts_with(other.prefix) || start.substr(0, kNear).find(other.mark) == std::string_view::npos) continue;
    refuse_as(other.kind, other.remedy);
  }
}

/// Whether the first line after any comments has a time such as "4723.753834:". Without stacks nothing else marks the
/// output of `perf script`, whose lines can end in a number.
bool starts_with_timed_sample(std::string_view text) {
  constexpr std::size_t kLeastDecimals = 6;
  const std::vector<std::string_view> lines = lines_of(text);
  const auto first = std::ranges::find_if(lines, [](std::string_view line) { return !line.starts_with('#'); });
  return first != lines.end() && std::ranges::any_of(split(*first, ' '), [](std::string_view word) {
           const std::size_t point = word.find('.');
           return word.ends_with(':') && word.find_first_not_of("0123456789.") == word.size() - 1 &&
                  point != std::string_view::npos && word.size() - point - 2 >= kLeastDecimals;
         });
}

/// A name can hold a stray control character, but text has few.
bool is_plain_text(std::string_view start) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != '\x1b'; };
  return start.find('\0') == std::string_view::npos &&
         std::ranges::count_if(start, is_control) <= 2 + std::ssize(start) / 50;
}

[[noreturn]] void refuse_unknown_text(std::string_view text) {
  constexpr std::size_t kMostQuoted = 60;
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.empty()) throw Error("it is blank, so it is not a recording", "Check that its tool ran, and run it again.");
  throw Error(fmt::format("it is not a recording but text, and not folded stacks: it starts with '{}'",
                          printable(lines.front().substr(0, kMostQuoted))),
              "A folded line is a stack and a count, such as 'main;parse 12'. Otherwise name a file from "
              "`regprof record` or `perf record`, or a pprof file.");
}

}  // namespace

ProfileFormat identify_profile(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv))
    throw Error("it is text in UTF-32",
                "Save it as UTF-8, or pipe it in: iconv -f utf-32 -t utf-8 FILE | regprof COMMAND -i -");
  const std::string text = as_utf8(start);
  if (!is_plain_text(text) && pprof::starts_like_message(start)) return ProfileFormat::pprof;
  if (is_plain_text(text) && !text.starts_with("version https://")) {
    refuse_if_among(kTextKinds, trim(text));
    if (starts_with_timed_sample(text)) refuse_as("the output of `perf script`", kNameThePerfData);
    if (starts_like_folded(text)) return ProfileFormat::folded;
    refuse_unknown_text(text);
  }
  refuse_if_among(kBinaryKinds, start);
  // It refuses the rest, and knows programs and archives.
  std::ignore = identify_recording(std::as_bytes(std::span(start)));
  throw Error("it changed while it was read", "Try again.");
}

}  // namespace regprof
