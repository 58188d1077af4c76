#include "binary/module_store.h"

#include <map>

#include "binary/file_finder.h"
#include "binary/lazy_module.h"
#include "format/recording_info.h"

namespace regprof {

struct ModuleStore::State {
  const RecordingInfo& info;
  FileFinder finder;
  std::map<std::string, std::unique_ptr<LazyModule>> modules;
};

ModuleStore::ModuleStore(SearchOptions options, const RecordingInfo& info, Diagnostics& diagnostics)
    : state_(new State{info, {std::move(options.sysroot), FileFinder::Network::forbidden, diagnostics}}) {}
ModuleStore::~ModuleStore() = default;

const Module& ModuleStore::module_for(const MmapRecord& mapping) {
  const std::string path(mapping.path);
  auto& module = state_->modules[path + mapping.build_id.hex()];
  if (module) return *module;
  ModuleKind kind = path.starts_with("/") && path != "//anon" ? ModuleKind::file : ModuleKind::anonymous;
  if (path == "[vdso]") kind = ModuleKind::vdso;
  if (path == "[sigpage]" || path == "[vectors]" || path == "[vsyscall]") kind = ModuleKind::kernel_page;
  if (mapping.mode == Mode::kernel) kind = ModuleKind::kernel;
  module = std::make_unique<LazyModule>(
      LazyModule::Identity{static_cast<std::uint32_t>(state_->modules.size() - 1), kind, path, mapping.build_id},
      state_->finder, [this, path, id = mapping.build_id] { return state_->finder.find_binary(path, id); });
  return *module;
}

}  // namespace regprof
