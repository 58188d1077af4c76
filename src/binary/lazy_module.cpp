#include "binary/lazy_module.h"

#include "binary/find/file_finder.h"
#include "runtimes/runtime.h"

namespace regprof {

LazyModule::LazyModule(Identity identity, const FileFinder& finder, Opener open)
    : identity_(std::move(identity)), finder_(finder), open_(std::move(open)) {}

LazyModule::LazyModule(Identity identity, const FileFinder& finder, std::unique_ptr<ElfFile> elf)
    : identity_(std::move(identity)), finder_(finder), elf_(std::move(elf)) {}

void LazyModule::find_debug_file_below(const std::string& root) {
  process_root_ = root;
  if (elf() != nullptr) debug_elf_ = FileFinder::find_debug_file_below(root, *elf(), path());
}

void LazyModule::close() {
  identity_.build_id = build_id();
  for (std::once_flag* search : {&elf_once_, &debug_once_, &symbols_once_}) std::call_once(*search, [] {});
  symbols_.emplace(nullptr);
  debug_elf_.reset();
  elf_.reset();
}

BuildId LazyModule::build_id() const {
  return identity_.build_id.empty() && elf() != nullptr ? elf()->build_id() : identity_.build_id;
}

const ElfFile* LazyModule::elf() const {
  std::call_once(elf_once_, [&] {
    if (open_) elf_ = open_();
  });
  return elf_.get();
}

const ElfFile* LazyModule::debug_elf() const {
  std::call_once(debug_once_, [&] {
    if (!debug_elf_) debug_elf_ = finder_.find_debug_file(elf(), build_id(), path());
  });
  return debug_elf_.get();
}

const SymbolTable& LazyModule::symbols() const {
  std::call_once(symbols_once_, [&] {
    symbols_.emplace(elf(), debug_elf(), [&] {
      const Runtime* runtime = runtime_that_built(elf());
      return runtime != nullptr ? runtime->symbols(*elf()) : std::vector<Symbol>{};
    });
  });
  return *symbols_;
}

std::unique_ptr<ElfFile> LazyModule::open_companion(const std::string& path, const BuildId& build_id) const {
  const std::string& referrer = debug_elf() != nullptr ? debug_elf()->path() : identity_.path;
  return finder_.find_companion(path, build_id, referrer, process_root_);
}

std::unique_ptr<Module> make_module(std::unique_ptr<ElfFile> elf, std::uint32_t id, ModuleKind kind) {
  static Diagnostics silence;
  static const FileFinder local_files({}, FileFinder::Network::forbidden, silence);
  LazyModule::Identity identity{.id = id, .kind = kind, .path = elf ? elf->path() : ""};
  return std::make_unique<LazyModule>(std::move(identity), local_files, std::move(elf));
}

}  // namespace regprof
