#include "runtimes/hotspot/layout.h"

#include <fmt/format.h>

#include "regprof/error.h"
#include "runtimes/hotspot/vm_object.h"

namespace regprof::hotspot {
namespace {

Error unknown_vm(const std::string& cause) {
  return Error(cause,
               "Run java with -XX:+PreserveFramePointer for whole stacks, and have it write a perf map for names.");
}

class Tables {
 public:
  explicit Tables(const VmStructs& structs) : structs_(structs) {}

  [[nodiscard]] Address address(std::string_view name) const {
    const auto found = structs_.find(std::string(name));
    if (found == structs_.end()) throw unknown_vm(fmt::format("its tables lack {}", name));
    return {found->second};
  }

  [[nodiscard]] Layout::Offset operator[](std::string_view name) const {
    constexpr std::uint64_t kLargestClass = 4096;
    const std::uint64_t value = address(name).value;
    if (value > kLargestClass) throw unknown_vm(fmt::format("its tables give {} for {}", value, name));
    return static_cast<Layout::Offset>(value);
  }

 private:
  const VmStructs& structs_;
};

void take_blobs(const Tables& tables, Layout& layout) {
  const bool is_compact = layout.has_compact_blobs();
  const auto either = [&](std::string_view older, std::string_view compact) {
    return tables[is_compact ? compact : older];
  };
  layout.blob = {.name = tables["CodeBlob::_name"],
                 .bytes = tables["CodeBlob::_size"],
                 .frame_words = tables["CodeBlob::_frame_size"],
                 .frame_complete = tables["CodeBlob::_frame_complete_offset"],
                 .code_begin = either("CodeBlob::_code_begin", "CodeBlob::_code_offset"),
                 .code_end = tables["CodeBlob::_data_offset"],
                 .relocation_bytes = layout.jdk >= 25 ? tables["CodeBlob::_relocation_size"] : 0,
                 .mutable_data = layout.jdk >= 25 ? tables["CodeBlob::_mutable_data"] : 0};
  layout.nmethod = {
      .size = tables["nmethod"],
      .method = either("CompiledMethod::_method", "nmethod::_method"),
      .compile_id = tables["nmethod::_compile_id"],
      .level = tables["nmethod::_comp_level"],
      .entry_bci = tables["nmethod::_entry_bci"],
      .verified_entry = either("nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"),
      .osr_entry = tables["nmethod::_osr_entry_point"],
      .stubs = tables["nmethod::_stub_offset"],
      .deopt_handler = either("CompiledMethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset"),
      .deopt_mh_handler = either("CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset"),
      .original_pc = tables["nmethod::_orig_pc_offset"],
      .immutable_data = is_compact ? tables["nmethod::_immutable_data"] : 0,
      .pcs = tables["nmethod::_scopes_pcs_offset"],
      .pcs_end = either("nmethod::_dependencies_offset", "nmethod::_scopes_data_offset"),
      .scopes = either("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
      .metadata = layout.jdk >= 25 ? 0 : tables["nmethod::_metadata_offset"]};
  layout.pc_desc = {tables["PcDesc"], tables["PcDesc::_pc_offset"], tables["PcDesc::_scope_decode_offset"]};
  if (layout.pc_desc.size == 0) throw unknown_vm("its tables give no size for PcDesc");
}

void take_methods(const Tables& tables, Layout& layout) {
  layout.method = {tables["Method::_constMethod"], tables["Method::_from_compiled_entry"]};
  layout.const_method = {.size = tables["ConstMethod"],
                         .words = tables["ConstMethod::_constMethod_size"],
                         .pool = tables["ConstMethod::_constants"],
                         .flags = tables[layout.jdk >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags"],
                         .code_size = tables["ConstMethod::_code_size"],
                         .name_index = tables["ConstMethod::_name_index"]};
  layout.pool = {tables["ConstantPool"], tables["ConstantPool::_pool_holder"],
                 tables["ConstantPool::_source_file_name_index"], tables["ConstantPool::_length"]};
  layout.klass = {tables["Klass::_name"], tables["Klass::_layout_helper"], tables["InstanceKlass::_constants"],
                  tables["InstanceKlass::_methods"],
                  layout.has_field_streams() ? tables["InstanceKlass::_fieldinfo_stream"] : 0};
  layout.symbol = {tables["Symbol::_length"], tables["Symbol::_body"]};
}

}  // namespace

Layout Layout::from(const VmStructs& structs, const TargetMemory& memory) {
  const Tables tables(structs);
  Layout layout;
  layout.jdk = memory.get<std::uint32_t>(tables.address("Abstract_VM_Version::_vm_major_version")).value_or(0);
  if (layout.jdk < kOldestJdk || layout.jdk > kNewestJdk) {
    throw unknown_vm(fmt::format("it is HotSpot {}, and regprof knows {} to {}", layout.jdk, kOldestJdk, kNewestJdk));
  }
  const std::string oops =
      structs.contains("CompressedOops::_base") ? "CompressedOops::" : "CompressedOops::_narrow_oop.";
  layout.statics = {.code_low = tables.address("CodeCache::_low_bound"),
                    .code_high = tables.address("CodeCache::_high_bound"),
                    .code_heaps = tables.address("CodeCache::_heaps"),
                    .interpreter = tables.address("AbstractInterpreter::_code"),
                    .call_stub_return = tables.address("StubRoutines::_call_stub_return_address"),
                    .perf_memory = tables.address("PerfMemory::_prologue"),
                    .flags = tables.address("JVMFlag::flags"),
                    .flag_count = tables.address("JVMFlag::numFlags"),
                    .vm_classes = tables.address("vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"),
                    .oop_base = tables.address(oops + "_base"),
                    .oop_shift = tables.address(oops + "_shift")};
  layout.array = {tables["GrowableArrayBase::_len"], tables["GrowableArray<int>::_data"]};
  layout.space = {tables["VirtualSpace::_low"], tables["VirtualSpace::_low_boundary"],
                  tables["VirtualSpace::_high_boundary"]};
  layout.heap = {tables["CodeHeap"], tables["CodeHeap::_memory"], tables["CodeHeap::_segmap"],
                 tables["CodeHeap::_log2_segment_size"]};
  layout.block = {tables["HeapBlock"], tables["HeapBlock::Header::_used"], tables["HeapBlock::Header::_length"]};
  layout.stub_queue = {tables["StubQueue"], tables["StubQueue::_stub_buffer"], tables["StubQueue::_queue_end"]};
  layout.codelet = {tables["InterpreterCodelet::_size"], tables["InterpreterCodelet::_description"]};
  layout.flag = {tables["JVMFlag"], tables["JVMFlag::_name"], tables["JVMFlag::_addr"]};
  take_blobs(tables, layout);
  take_methods(tables, layout);
  return layout;
}

std::optional<bool> read_flag(const Layout& layout, const TargetMemory& memory, std::string_view name) {
  constexpr std::uint64_t kMostFlags = 4096;
  const std::uint64_t count = std::min(memory.get<std::uint64_t>(layout.statics.flag_count).value_or(0), kMostFlags);
  const VmObject flags = VmObject::read(memory, read_pointer(memory, layout.statics.flags), count * layout.flag.size);
  for (std::uint64_t at = 0; at < flags.size(); at += layout.flag.size) {
    if (memory.c_string(flags.pointer(at + layout.flag.name), name.size() + 1) != name) continue;
    const std::optional<std::uint8_t> value = memory.get<std::uint8_t>(flags.pointer(at + layout.flag.address));
    return value ? std::optional(*value != 0) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace regprof::hotspot
