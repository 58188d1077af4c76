#include "binary/find/dotnet_image.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/byte_reader.h"
#include "base/os/file.h"
#include "binary/find/file_finder.h"

namespace regprof {

bool is_dotnet_image(const MmapRecord& mapping, const std::string& sysroot) {
  if (!without_deleted_mark(mapping.path).ends_with(".dll") || !mapping.build_id.empty()) return false;
  const FileDescriptor file = open_regular_file(std::string(mapping.path), sysroot);
  std::array<std::byte, 1024> headers{};
  if (pread(file.get(), headers.data(), headers.size(), 0) < 0) return true;

  constexpr std::size_t kPeHeaderOffset = 0x3c;
  ByteReader in(headers, std::endian::little);
  in.seek(kPeHeaderOffset);
  in.seek(in.u32());
  // .NET marks the system that the code is for by flipping bits in the number of the machine.
  constexpr unsigned kLinux = 0x7b79;
  constexpr std::array<unsigned, 4> kMachines{0x8664, 0xaa64, 0x14c, 0x1c4};
  constexpr std::uint32_t kPeSignature = 0x4550;
  return in.u32() == kPeSignature && std::ranges::count(kMachines, in.u16() ^ kLinux) != 0;
}

}  // namespace regprof
