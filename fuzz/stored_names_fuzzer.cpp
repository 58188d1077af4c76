#include <zstd.h>

#include <cstdlib>

#include "regprof/error.h"
#include "symbols/stored/stored_names.h"

// The input is compressed here, since no mutation of compressed bytes would get past their checksum.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  ByteBuffer packed(1 + ZSTD_compressBound(size), std::byte{1});
  packed.resize(1 + ZSTD_compress(&packed[1], packed.size() - 1, data, size, 1));
  NamePool pool;
  ByteBuffer encoded;
  try {
    encoded = StoredNames::decode(packed, pool).encode();
  } catch (const Error&) {
    return 0;
  }
  if (StoredNames::decode(encoded, pool).encode() != encoded) std::abort();
  return 0;
}
