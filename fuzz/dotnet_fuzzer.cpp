#include <cstdlib>

#include "runtimes/dotnet/diagnostics/diagnostics_socket.h"
#include "runtimes/dotnet/diagnostics/nettrace.h"
#include "runtimes/dotnet/frame_rules.h"
#include "runtimes/dotnet/method_names.h"
#include "runtimes/dotnet/precompiled/ready_to_run.h"

namespace regprof::dotnet {
namespace {

void read_as_assembly(Bytes bytes, bool is_x86_64) {
  const std::optional<ReadyToRunImage> image = ReadyToRunImage::parse(bytes, is_x86_64);
  // The seed's code is in this range.
  for (std::uint32_t rva = 0x1ff0; image && rva < 0x2070; rva += 8) {
    const auto method = image->method_at(rva, [&](std::string_view) { return &image->metadata(); });
    if (method && (rva < method->start || rva >= method->end)) std::abort();
  }
}

/// A stream that is read in two parts must give what it gives in one.
void read_as_events(Bytes bytes) {
  std::vector<JitMethod> whole;
  NettraceParser().parse(bytes, whole);
  std::vector<JitMethod> in_parts;
  NettraceParser parser;
  const std::size_t used = parser.parse(bytes.first(bytes.size() / 2), in_parts);
  parser.parse(bytes.subspan(used), in_parts);
  if (in_parts.size() != whole.size()) std::abort();
  JitMethods methods;
  for (JitMethod& method : whole) methods.add(std::move(method), 0);
}

void read_as_code(Bytes bytes, Abi abi) {
  const Bytes code = bytes.first(std::min(bytes.size(), MethodCode::kStartBytes));
  for (std::size_t offset = 0; offset < code.size(); offset += 3) {
    const FrameRule rule =
        frame_rule(abi, {code.size(), offset, false, code, code.first(offset), code.subspan(offset)});
    if (rule.return_slot < 0) std::abort();
  }
}

}  // namespace
}  // namespace regprof::dotnet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  using namespace regprof::dotnet;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  for (const bool is_x86_64 : {true, false}) {
    read_as_assembly(bytes, is_x86_64);
    read_as_code(bytes, is_x86_64 ? Abi::x86_64 : Abi::arm64);
  }
  read_as_events(bytes);
  std::ignore = parse_reply(bytes);
  std::ignore = parse_runtime_version(bytes);
  std::ignore = method_name_in_map(text_of(bytes));
  return 0;
}
