#pragma once

#include <vector>

#include "base/os/file.h"
#include "binary/module_store.h"
#include "capture/calls/functions/code_site.h"
#include "elf/elf_file.h"

namespace regprof {

/// An ELF file at the place where a process has it.
struct LoadedModule {
  const Module* module = nullptr;
  std::uint64_t bias = 0;

  [[nodiscard]] Address address_of(ElfAddress address) const { return {address.value + bias}; }
  bool operator==(const LoadedModule&) const = default;
};

/// A running process's code at this moment, and a way to read its memory. It is empty if the process has gone.
class ProcessImage {
 public:
  ProcessImage(std::uint32_t tid, ModuleStore& store);

  /// Those whose file could be read, in address order.
  [[nodiscard]] const std::vector<LoadedModule>& modules() const { return modules_; }
  /// Those whose file was deleted before it could be read.
  [[nodiscard]] const std::vector<const Module*>& unreadable() const { return unreadable_; }

  /// None outside executable memory. On arm32, bit 0 of `code_pointer` says Thumb.
  [[nodiscard]] std::optional<CodeSite> site_at(std::uint64_t code_pointer) const;
  [[nodiscard]] std::optional<std::uint64_t> read_pointer(Address address) const;

  /// The lowest address at which this part of the site's file is mapped privately and for writing.
  [[nodiscard]] std::optional<Address> first_writable_copy(const CodeSite& site, FileOffset offset) const;

  /// The modules' load biases in the loader's symbol search order, from the link_map list in its `_r_debug`.
  [[nodiscard]] std::vector<std::uint64_t> search_order(Address r_debug) const;

 private:
  struct WritableMapping {
    Range<Address> range;
    FileOffset offset;
    std::uint64_t inode = 0;
  };

  Abi abi_ = Abi::x86_64;
  FileDescriptor memory_;
  /// A site for the start of each executable mapping.
  std::vector<CodeSite> mappings_;
  std::vector<WritableMapping> writable_;
  std::vector<LoadedModule> modules_;
  std::vector<const Module*> unreadable_;
};

}  // namespace regprof
