#include "export/encoding.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>

#include <memory>
#include <new>

namespace regprof {

std::string gzip(std::string_view data) {
  constexpr int kLevel = 4;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  // Not zeroed, so that only the pages that the output reaches take memory.
  const std::size_t capacity = libdeflate_gzip_compress_bound(compressor.get(), data.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(capacity);
  return {packed.get(), libdeflate_gzip_compress(compressor.get(), data.data(), data.size(), packed.get(), capacity)};
}

std::string base64(std::string_view data) { return absl::Base64Escape({data.data(), data.size()}); }

}  // namespace regprof
