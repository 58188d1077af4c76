#include "runtimes/dotnet/code_sites.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "runtimes/dotnet/hijack_helper.h"
#include "runtimes/dotnet/own_code.h"
#include "unwind/code/landmarks.h"

namespace regprof::dotnet {

CodeSites::CodeSites(const VmProcess& process)
    : abi_(abi_info(process.elf.abi().value_or(Abi::x86_64))),
      places_(process.places),
      diagnostics_(process.diagnostics),
      process_(process.pid),
      jit_(process_, process.memory, process.diagnostics),
      assemblies_(process_, process.memory, abi_.abi == Abi::x86_64) {
  if (const std::optional<HijackHelper> helper = find_hijack_helper(process.elf)) {
    hijack_range_ = {{helper->range.start.value + process.load_bias}, {helper->range.end.value + process.load_bias}};
    hijack_rule_ = helper->rule;
  }
  const std::vector<ElfSegment> segments = process.elf.loadable_segments();
  if (segments.empty()) return;
  runtime_build_id_ = process.elf.build_id();
  runtime_range_ = {{segments.front().address.value + process.load_bias},
                    {segments.back().address.value + segments.back().in_file.size() + process.load_bias}};
}

bool CodeSites::is_managed(Address address, const Module* module) const {
  if (module == nullptr) return false;
  if (module->kind() != ModuleKind::file) return module->kind() == ModuleKind::anonymous;
  if (runtime_range_.contains(address)) return hijack_range_.contains(address);
  return !runtime_build_id_.empty() && module->build_id() == runtime_build_id_;
}

bool CodeSites::is_assembly(const Module& module) const {
  const std::string& path = module.path();
  return module.kind() == ModuleKind::file || path.ends_with(".dll") || path.ends_with(".dll (deleted)");
}

void CodeSites::catch_up(std::uint64_t time_ns) {
  constexpr std::size_t kMostSites = 100'000;
  if (sites_.size() > kMostSites) sites_.clear();
  jit_.catch_up(time_ns);
  forget_replaced_code();
}

void CodeSites::forget_replaced_code() {
  if (!jit_.take_has_replaced()) return;
  absl::erase_if(sites_, [](const auto& entry) { return entry.second.kind == CodeSite::Kind::jit; });
}

CodeSite CodeSites::find(const AddressSpace& space, Address address, bool is_return_address) {
  if (hijack_range_.contains(address)) {
    const bool is_at_call = is_return_address && address + 1 == hijack_range_.end;
    return {.kind = CodeSite::Kind::hijack,
            .follows_call = is_at_call,
            .rule = is_at_call ? std::optional(hijack_rule_) : std::nullopt};
  }
  const std::uint64_t key = address.value << 1 | (is_return_address ? 1U : 0U);
  auto known = sites_.find(key);
  if (known != sites_.end() && !known->second.is_dynamic) return known->second;
  const Address inside = address - (is_return_address ? 1 : 0);
  const Mapping* mapping = space.find(inside);
  if (mapping == nullptr || mapping->module == nullptr) return {.follows_call = false};
  if (is_managed(address, mapping->module) && !is_assembly(*mapping->module)) {
    jit_.settle(inside, is_return_address);
    forget_replaced_code();
    if (known = sites_.find(key); known != sites_.end()) return known->second;
  }

  CodeSite site = describe(*mapping, address, is_return_address);
  // The JIT can yet put a method where there is none.
  if (site.kind == CodeSite::Kind::stub || site.kind == CodeSite::Kind::unknown) return site;
  if (site.kind != CodeSite::Kind::native) read_rule(space, address, is_return_address, site);
  return sites_[key] = site;
}

CodeSite CodeSites::find_method(const AddressSpace& space, Address pc) {
  jit_.settle(pc, true);
  return find(space, pc, false);
}

CodeSite CodeSites::describe(const Mapping& mapping, Address address, bool is_return_address) {
  const Address inside = address - (is_return_address ? 1 : 0);
  if (is_managed(address, mapping.module))
    return is_assembly(*mapping.module) ? describe_precompiled(mapping, inside) : describe_jit(inside);
  const ElfFile* elf = mapping.module->elf();
  return {.follows_call =
              elf == nullptr || unwind::follows_call({&abi_, elf->bytes()}, mapping.offset_of(address).value)};
}

CodeSite CodeSites::describe_precompiled(const Mapping& mapping, Address address) {
  const LoadedAssemblies::Found found = assemblies_.find(mapping, address);
  if (!found.is_readable) {
    diagnostics_.warn(fmt::format(
        "the precompiled .NET methods in {} have no names: the file is out of reach, or is a composite image. With "
        "DOTNET_ReadyToRun=0 the program compiles them anew, which slows its start.",
        printable(mapping.module->path())));
    return {.kind = CodeSite::Kind::unknown, .is_unread = true};
  }
  if (!found.method) return {.kind = CodeSite::Kind::stub};
  CodeSite site{
      .kind = CodeSite::Kind::precompiled, .is_unread = found.method->name.empty(), .method = found.method->range};
  if (!site.is_unread) site.place = &places_.intern({kOwnCode.runtime, found.method->name});
  return site;
}

CodeSite CodeSites::describe_jit(Address address) {
  const JitMethod* method = jit_.methods().find(address);
  if (jit_.methods().has_changed_hands(address) || (method == nullptr && !jit_.has_all_methods())) {
    jit_.explain_missing_name();
    return {.kind = CodeSite::Kind::unknown, .is_unread = true};
  }
  if (method == nullptr || method->is_stub) return {.kind = CodeSite::Kind::stub};
  CodeSite site{.kind = CodeSite::Kind::jit, .is_dynamic = method->is_dynamic, .method = method->range};
  if (!method->name.empty()) site.place = &places_.intern({kOwnCode.runtime, method->name});
  return site;
}

void CodeSites::read_rule(const AddressSpace& space, Address address, bool is_return_address, CodeSite& site) {
  const std::uint64_t offset = address - site.method.start;
  const std::size_t before = std::min<std::uint64_t>(offset, MethodCode::kBytesAround);
  const std::size_t after = std::min<std::uint64_t>(site.method.end - address, MethodCode::kBytesAround);
  const ByteBuffer start =
      read_code(space, site.method.start, std::min<std::uint64_t>(site.method.size(), MethodCode::kStartBytes));
  const ByteBuffer around = read_code(space, address - before, before + after);
  // The runtime clears the memory of a method that it has freed.
  if (start.empty() || around.empty() || start.front() == std::byte{0}) return;
  site.follows_call = !is_return_address || unwind::follows_call({&abi_, around}, before);
  site.rule = frame_rule(abi_.abi, {site.method.size(), offset, is_return_address, start, Bytes(around).first(before),
                                    Bytes(around).subspan(before)});
}

ByteBuffer CodeSites::read_code(const AddressSpace& space, Address address, std::size_t size) {
  const Mapping* mapping = space.find(address);
  if (mapping == nullptr || !is_managed(address, mapping->module)) return {};
  if (!is_assembly(*mapping->module)) return jit_.read(*mapping, address, size);
  const Bytes code = assemblies_.code_at(*mapping, address);
  return size <= code.size() ? ByteBuffer(code.begin(), code.begin() + static_cast<std::ptrdiff_t>(size))
                             : ByteBuffer();
}

}  // namespace regprof::dotnet
