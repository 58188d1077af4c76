#include "symbols/dwarf/parameters.h"

#include "symbols/dwarf/debug_info.h"

namespace regprof {

struct ParameterReader::OpenModule {
  explicit OpenModule(const Module& source)
      : module(source.weak_from_this()), debug_info(DebugInfo::open(source, names, ignored_warnings)) {}

  /// Once this has expired, `debug_info` points into a closed file, and another module can have the same address.
  std::weak_ptr<const Module> module;
  NamePool names;
  /// Faults in the debug info are reported when frames are named.
  Diagnostics ignored_warnings;
  std::unique_ptr<DebugInfo> debug_info;
};

Parameters ParameterReader::parameters_of(const Module& module, ElfAddress function) {
  auto entry = modules_.find(&module);
  if (entry == modules_.end() || entry->second->module.expired()) {
    std::erase_if(modules_, [](const auto& other) { return other.second->module.expired(); });
    entry = modules_.emplace(&module, std::make_shared<OpenModule>(module)).first;
  }
  const std::unique_ptr<DebugInfo>& debug_info = entry->second->debug_info;
  return debug_info ? debug_info->parameters_of(function) : Parameters::undescribed;
}

}  // namespace regprof
