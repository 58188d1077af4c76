#include "export/pgo/llvm_sample.h"

#include "base/text/escape.h"

namespace regprof {
namespace {

void start_sample_line(LineOffset offset, std::size_t depth, Sink& out) {
  out.print("{:{}}{}", "", depth, offset.lines);
  if (offset.discriminator != 0) out.print(".{}", offset.discriminator);
  out.write(": ");
}

void write_sample_body(const FunctionCounts& function, std::size_t depth, Sink& out) {
  for (const auto& [offset, line] : function.lines) {
    start_sample_line(offset, depth, out);
    out.print("{}", line.count);
    for (const auto& [callee, count] : line.callees) out.print(" {}:{}", printable(callee), count);
    out.write('\n');
  }
  for (const auto& [call, counts] : function.inlined) {
    start_sample_line(call.first, depth, out);
    out.print("{}:{}\n", printable(call.second), counts.total());
    write_sample_body(counts, depth + 1, out);
  }
}

}  // namespace

void write_llvm_sample(const SourceProfile& profile, Sink& out) {
  for (const auto& [name, function] : profile) {
    out.print("{}:{}:{}\n", printable(name), function.total(), function.entries);
    write_sample_body(function, 1, out);
  }
}

}  // namespace regprof
