#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/build_id.h"
#include "base/os/file.h"
#include "regprof/terms.h"

namespace regprof {

/// Some of an ELF file's bytes, and the address at which they are linked.
struct ElfRegion {
  ElfAddress address;
  Bytes bytes;
};

/// A section's header. The fields are ELF's.
struct ElfSection {
  std::string name;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t flags = 0;
  Range<ElfAddress> range;
  /// The contents as stored, so possibly compressed. Empty if the file does not hold them.
  Bytes stored;
};

/// A loadable segment, as far as the file holds it.
struct ElfSegment {
  ElfAddress address;
  Range<FileOffset> in_file;
  bool is_code = false;
};

/// One ELF file or in-memory image. It keeps no descriptor open, and any thread may call it.
class ElfFile {
 public:
  /// Null if the bytes are not ELF. `path` is where the file was found, for messages and for its neighbours.
  /// With a `start`, the ELF file is the part of a larger one from that offset on.
  [[nodiscard]] static std::unique_ptr<ElfFile> open(FileDescriptor file, std::string path, std::uint64_t start = 0);
  /// The same, and also null if `path` is not a regular file. With a `root`, links and ".." cannot escape it.
  [[nodiscard]] static std::unique_ptr<ElfFile> open(const std::string& path, const std::string& root = {});
  [[nodiscard]] static std::unique_ptr<ElfFile> from_image(ByteBuffer image, std::string path);
  ~ElfFile();

  [[nodiscard]] const std::string& path() const;
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] const BuildId& build_id() const;
  /// None for an architecture without a register table.
  [[nodiscard]] std::optional<Abi> abi() const;
  [[nodiscard]] std::endian byte_order() const;
  [[nodiscard]] ElfAddress entry() const;
  [[nodiscard]] bool is_64_bit() const;
  /// The `ET_*` and `EM_*` values.
  [[nodiscard]] std::uint16_t type() const;
  [[nodiscard]] std::uint16_t machine() const;
  /// False once the file has been truncated or overwritten in place, after which its bytes mean nothing.
  [[nodiscard]] bool is_intact() const;

  /// These convert by the PT_LOAD segments. Where a linker packed two into one page, the executable one wins.
  [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;
  [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const;
  /// The bytes from `address` to the end of its segment in the file. Empty outside the loadable segments.
  [[nodiscard]] Bytes bytes_at(ElfAddress address) const;

  /// A section with contents, decompressed on first use. ".debug_x" also finds ".zdebug_x".
  [[nodiscard]] std::optional<ElfRegion> section(std::string_view name) const;
  /// The first segment of a `PT_*` type, for files that have lost their section headers.
  [[nodiscard]] std::optional<ElfRegion> segment(std::uint32_t type) const;
  [[nodiscard]] std::vector<ElfSegment> loadable_segments() const;

  /// By section index.
  [[nodiscard]] std::span<const ElfSection> sections() const;
  [[nodiscard]] const ElfSection* find_section(std::string_view name) const;
  /// Whether an executable segment covers `address`. This also holds in a debug file, which lacks the code itself.
  [[nodiscard]] bool is_code(ElfAddress address) const;

 private:
  struct State;
  explicit ElfFile(std::unique_ptr<State> state);
  static std::unique_ptr<ElfFile> parse(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace regprof
