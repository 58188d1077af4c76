// What a server answers, what a spool holds, and the addresses and credentials that people write.

#include <cstdlib>

#include "store/backends/backends.h"
#include "store/clickhouse/description.h"
#include "store/clickhouse/read/stack_reader.h"
#include "store/spool/spool.h"

namespace {

using namespace regprof;
using namespace regprof::store;

void read_dictionaries(std::string_view text) {
  Dictionaries dictionaries;
  RowReader rows(text);
  for (ContentId id = 0; !rows.at_end(); ++id) {
    StoredFrame frame = StoredFrame::decode(rows);
    const StoredStack stack = StoredStack::decode(rows);
    const auto name = rows.next<std::string>();
    if (!rows.ok()) break;
    dictionaries.frames[id] = std::move(frame);
    dictionaries.stacks[id] = stack;
    dictionaries.names[id] = name;
  }
  Profile profile;
  ProfileTables tables(profile);
  StackReader reader(dictionaries, tables);
  for (const auto& [id, stack] : dictionaries.stacks) {
    profile.for_each_frame(reader.stack(id).row.stack, [&](FrameId frame) {
      if (profile.chain(frame).empty()) std::abort();
    });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = text_of(std::as_bytes(std::span(data, size)));
  read_dictionaries(text);
  std::ignore = decode_description(text);
  std::ignore = parse_otlp_response(text);
  std::ignore = parse_drops(text);
  std::ignore = FileNote::parse(text);
  try {
    const ServerAddress address = parse_server_address(text);
    if (address.text.find_first_of("@`'\\ \n") != std::string::npos) std::abort();
  } catch (const UsageError&) {
    try {
      std::ignore = parse_credentials(text, "file");
    } catch (const Error&) {
      return 0;
    }
  }
  return 0;
}
