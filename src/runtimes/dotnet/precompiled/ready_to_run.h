#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "runtimes/dotnet/precompiled/metadata.h"
#include "runtimes/dotnet/precompiled/pe_image.h"

namespace regprof::dotnet {

/// The precompiled methods of one assembly. The runtime writes none of them into its perf map.
class ReadyToRunImage {
 public:
  struct Method {
    /// RVAs. The method's exception handlers are included.
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    /// Empty if it cannot be read.
    std::string name;
  };
  /// Gives the metadata of the assembly that has a name. Null if it is not at hand.
  using AssemblyFinder = std::function<const Metadata*(std::string_view name)>;

  /// `bytes` outlive it. None for any other file, and for a composite image, which holds the code of many assemblies.
  [[nodiscard]] static std::optional<ReadyToRunImage> parse(Bytes bytes, bool is_x86_64);

  [[nodiscard]] const PeImage& pe() const { return pe_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }

  /// None in the thunks between the methods. An image can have instantiations of another assembly's generic methods,
  /// whose names are there.
  [[nodiscard]] std::optional<Method> method_at(std::uint32_t rva, const AssemblyFinder& find_assembly) const;

 private:
  /// What starts at an entry of the RuntimeFunctions section. With neither, it is a part of the method before.
  struct EntryPoint {
    std::uint32_t method_row = 0;
    /// Of its signature in `instances_`, which is never zero.
    std::uint32_t instance_offset = 0;

    [[nodiscard]] bool is_set() const { return method_row != 0 || instance_offset != 0; }
  };

  ReadyToRunImage(PeImage pe, const Metadata& metadata) : pe_(std::move(pe)), metadata_(metadata) {}

  [[nodiscard]] bool index_methods(Bytes section);
  [[nodiscard]] bool index_instances();
  [[nodiscard]] bool add_entry_point(ByteReader& in, EntryPoint entry);

  [[nodiscard]] std::uint32_t function_field(std::size_t index, std::size_t field) const;
  [[nodiscard]] std::uint32_t function_end(std::size_t index) const;
  [[nodiscard]] std::string instance_name(std::uint32_t offset, const AssemblyFinder& find_assembly) const;
  [[nodiscard]] const Metadata* module_numbered(std::uint32_t number, const AssemblyFinder& find_assembly) const;

  PeImage pe_;
  Metadata metadata_;
  /// Refers to the assemblies that only the precompiled code uses.
  std::optional<Metadata> manifest_;
  bool numbers_manifest_ = false;
  Bytes functions_;
  std::size_t function_bytes_ = 0;
  Bytes instances_;
  /// For each of `functions_`.
  std::vector<EntryPoint> entry_points_;
};

}  // namespace regprof::dotnet
