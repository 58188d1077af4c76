#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "base/os/mapped_file.h"
#include "base/os/target_memory.h"
#include "model/address_space.h"
#include "runtimes/dotnet/precompiled/ready_to_run.h"
#include "runtimes/dotnet/process_folder.h"

namespace regprof::dotnet {

/// The assemblies with precompiled code in one running process.
class LoadedAssemblies {
 public:
  struct Method {
    Range<Address> range;
    /// Empty if it cannot be read.
    std::string name;
  };
  struct Found {
    /// False if the file is gone, or of a kind that regprof cannot read.
    bool is_readable = false;
    /// None in a thunk.
    std::optional<Method> method;
  };

  /// `process` and `memory` outlive it.
  LoadedAssemblies(const ProcessFolder& process, const TargetMemory& memory, bool is_x86_64)
      : process_(process), memory_(memory), is_x86_64_(is_x86_64) {}

  /// `mapping` is of an assembly, or of a single-file program that holds some.
  [[nodiscard]] Found find(const Mapping& mapping, Address address);
  /// From `address` on. Empty if the file cannot be read.
  [[nodiscard]] Bytes code_at(const Mapping& mapping, Address address);

 private:
  struct Assembly {
    MappedFile file;
    /// Of the assembly in the file.
    std::uint64_t start = 0;
    ReadyToRunImage image;
  };

  [[nodiscard]] const Assembly* assembly_at(const Mapping& mapping, Address address);
  [[nodiscard]] std::unique_ptr<Assembly> load(const Mapping& mapping, Address address);
  [[nodiscard]] std::unique_ptr<Assembly> parse(const FileDescriptor& file, FileOffset offset) const;
  [[nodiscard]] bool is_in_memory(const Assembly& assembly, FileOffset offset, Address address) const;
  /// The files that may be the one that the process knows by a path, or by the end of one.
  [[nodiscard]] std::vector<FileDescriptor> open_candidates(const std::string& path);
  [[nodiscard]] const Metadata* metadata_of(std::string_view name);

  const ProcessFolder& process_;
  const TargetMemory& memory_;
  bool is_x86_64_;
  /// As they were last seen. The runtime keeps each assembly open, so one that was replaced on disk is found here.
  std::vector<ProcessFolder::OpenFile> open_files_;
  /// By the module's id and by what file offset the address zero would have. Null for one that cannot be read.
  absl::flat_hash_map<std::pair<std::uint32_t, FileOffset>, std::unique_ptr<Assembly>> by_mapping_;
  absl::flat_hash_map<std::string, std::unique_ptr<Assembly>> by_name_;
};

}  // namespace regprof::dotnet
