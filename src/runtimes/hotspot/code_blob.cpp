#include "runtimes/hotspot/code_blob.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtimes/hotspot/compressed_stream.h"

namespace regprof::hotspot {
namespace {

constexpr std::uint32_t kLargestBlob = 64 << 20;
constexpr std::uint32_t kMostFrameWords = 1 << 20;
constexpr std::uint32_t kLargestPcTable = 4 << 20;
constexpr std::size_t kLongestBlobName = 96;
/// The bytecode index of a method's entry, and of an nmethod that is no OSR one.
constexpr std::uint32_t kEntryBci = UINT32_MAX;

std::vector<Nmethod::PcDesc> read_pc_descs(const Layout& layout, const VmObject& table, std::uint64_t code_bytes) {
  std::vector<Nmethod::PcDesc> descs;
  for (std::size_t at = 0; at + layout.pc_desc.size <= table.size(); at += layout.pc_desc.size) {
    const Nmethod::PcDesc desc{table.u32(at + layout.pc_desc.pc), table.u32(at + layout.pc_desc.scope)};
    // The table starts and ends with entries that lie outside the code.
    const bool is_in_order = descs.empty() || descs.back().pc_offset < desc.pc_offset;
    if (desc.pc_offset <= code_bytes && is_in_order) descs.push_back(desc);
  }
  return descs;
}

Nmethod read_nmethod(const Layout& layout, const TargetMemory& memory, const CodeBlob& blob, const VmObject& header) {
  const auto& fields = layout.nmethod;
  const bool is_compact = layout.has_compact_blobs();
  const auto address_at = [&](Layout::Offset field, Address base) {
    return is_compact ? base + header.u32(field) : header.pointer(field);
  };
  const Address debug_info = is_compact ? header.pointer(fields.immutable_data) : blob.start;
  Nmethod nmethod{
      .method = header.pointer(fields.method),
      .compile_id = header.u32(fields.compile_id),
      .entry = is_compact ? blob.code.start + header.u16(fields.verified_entry) : header.pointer(fields.verified_entry),
      .stubs = blob.start + header.u32(fields.stubs),
      .deopt_handlers = {address_at(fields.deopt_handler, blob.start), address_at(fields.deopt_mh_handler, blob.start)},
      .original_pc_offset = header.u32(fields.original_pc),
      .scopes = address_at(fields.scopes, debug_info)};
  nmethod.is_osr = header.u32(fields.entry_bci) != kEntryBci;
  if (nmethod.is_osr) nmethod.entry = header.pointer(fields.osr_entry);
  if (layout.jdk >= 25) {
    nmethod.metadata = header.pointer(layout.blob.mutable_data) + header.u32(layout.blob.relocation_bytes);
  } else {
    nmethod.metadata =
        is_compact ? blob.code.end + header.u16(fields.metadata) : blob.start + header.u32(fields.metadata);
  }
  const std::uint32_t table_bytes = std::min(header.u32(fields.pcs_end) - header.u32(fields.pcs), kLargestPcTable);
  const VmObject table = VmObject::read(memory, debug_info + header.u32(fields.pcs), table_bytes);
  nmethod.pc_descs = read_pc_descs(layout, table, blob.code.size());
  return nmethod;
}

CodeBlob::Kind kind_of(std::string_view name) {
  if (name == "nmethod" || name == "native nmethod") return CodeBlob::Kind::nmethod;
  if (name == "vtable chunks" || name == "InlineCacheBuffer") return CodeBlob::Kind::dispatch;
  if (name.starts_with("StubRoutines (continuation")) return CodeBlob::Kind::continuation;
  return name.ends_with("adapters") ? CodeBlob::Kind::adapter : CodeBlob::Kind::stub;
}

}  // namespace

std::optional<CodeBlob> CodeBlob::read(const Layout& layout, const TargetMemory& memory, ScriptPlaces& places,
                                       Address start, const VmObject& header) {
  constexpr std::uint8_t kHighestTier = 4;
  const auto& fields = layout.blob;
  const std::uint32_t bytes = header.u32(fields.bytes);
  const std::uint32_t frame_words = header.u32(fields.frame_words);
  CodeBlob blob{
      .start = start,
      .code = {layout.has_compact_blobs() ? start + header.u32(fields.code_begin) : header.pointer(fields.code_begin),
               start + header.u32(fields.code_end)},
      .frame_bytes = frame_words <= kMostFrameWords ? 8 * frame_words : 0,
      .name = header.pointer(fields.name)};
  const bool is_sound = start < blob.code.start && blob.code.start <= blob.code.end && blob.code.end - start <= bytes;
  const auto name = is_sound && bytes <= kLargestBlob ? memory.c_string(blob.name, kLongestBlobName) : std::nullopt;
  if (!name) return std::nullopt;

  blob.kind = kind_of(*name);
  blob.frame_complete = blob.code.start + header.u16(fields.frame_complete);
  std::string_view label = *name;
  if (blob.kind == Kind::nmethod) {
    blob.nmethod = read_nmethod(layout, memory, blob, header);
    blob.nmethod->is_native = *name != "nmethod";
    label = header.u8(layout.nmethod.level) == kHighestTier ? "C2" : "C1";
    if (blob.nmethod->is_native) label = "native wrapper";
  }
  blob.label = &places.intern_name(fmt::format("[jvm {}]", label));
  return blob;
}

bool CodeBlob::has_header(const Layout& layout, const VmObject& header) const {
  return header.pointer(layout.blob.name) == name && start + header.u32(layout.blob.code_end) == code.end &&
         (!nmethod || header.u32(layout.nmethod.compile_id) == nmethod->compile_id);
}

const Nmethod::PcDesc* CodeBlob::pc_desc_from(Address pc) const {
  if (!nmethod) return nullptr;
  const auto found = std::ranges::lower_bound(nmethod->pc_descs, pc - code.start, {}, &Nmethod::PcDesc::pc_offset);
  return found != nmethod->pc_descs.end() ? &*found : nullptr;
}

bool CodeBlob::has_pc_desc_at(Address pc) const {
  const Nmethod::PcDesc* desc = pc_desc_from(pc);
  return desc != nullptr && desc->pc_offset == pc - code.start;
}

// A scope starts with three numbers: its caller's scope, its method's place in the metadata from 1, and its bci plus 1.
std::span<const ScriptPlace* const> places_in_scope(const Layout& layout, const TargetMemory& memory, Methods& methods,
                                                    Nmethod& nmethod, std::uint32_t scope) {
  constexpr std::size_t kLongestStart = 15;
  constexpr std::size_t kDeepestInlining = 256;
  if (const auto known = nmethod.places.find(scope); known != nmethod.places.end()) return known->second;
  std::vector<const ScriptPlace*> places;
  Address method;
  for (std::uint32_t next = scope; next != 0;) {
    const VmObject start = VmObject::read(memory, nmethod.scopes + next, kLongestStart);
    CompressedStream in(start.from(0), layout.jdk);
    // A caller's scope is written before its callee's.
    if (const std::uint32_t callee = std::exchange(next, in.number()); next >= callee) return {};
    method = read_pointer(memory, nmethod.metadata + 8 * (std::uint64_t{in.number()} - 1));
    const std::uint32_t bci = in.number() - 1;
    places.push_back(methods.place(method, bci == kEntryBci ? 0 : bci, next != 0));
    if (!in.ok() || places.back() == nullptr || places.size() > kDeepestInlining) return {};
  }
  if (method != nmethod.method) return {};
  return nmethod.places[scope] = std::move(places);
}

}  // namespace regprof::hotspot
