#include "analysis/annotation/hot_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/annotation/disassembly.h"
#include "elf/elf_file.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kLongestWholeListing = 200;
/// On each side of a sampled instruction, in a function that is longer than that.
constexpr std::size_t kListingContext = 8;

std::vector<bool> instructions_to_list(const std::vector<Instruction>& code, const std::set<ElfAddress>& sampled) {
  std::vector<bool> is_listed(code.size(), code.size() <= kLongestWholeListing);
  for (std::size_t hit = 0; hit < code.size(); ++hit) {
    if (!sampled.contains(code[hit].address)) continue;
    const std::size_t end = std::min(hit + kListingContext + 1, code.size());
    for (std::size_t near = hit - std::min(hit, kListingContext); near < end; ++near) is_listed[near] = true;
  }
  return is_listed;
}

std::vector<ListedSource> listed_chain(const Location& location) {
  std::vector<ListedSource> chain;
  chain.reserve(location.chain.size());
  for (const SourceFrame& source : location.chain) {
    const std::string_view function = source.function.empty() ? location.label : source.function;
    chain.push_back({std::string(function), std::string(source.file), source.line});
  }
  return chain;
}

}  // namespace

void HotCode::add(const Sample& sample) {
  if (sample.frames.empty() || sample.frames.front().script != nullptr) return;
  names_ = sample.names;
  const Location& location = *sample.locations.front();
  if (location.id >= hits_.size()) hits_.resize(std::size_t{location.id} + 1);
  Hit& hit = hits_[location.id];
  if (hit.samples == 0) hit = {sample.frames.front(), location.function_start};
  ++hit.samples;
}

std::vector<HotCode::SampledFunction> HotCode::hottest_first() const {
  std::map<std::pair<std::uint32_t, FileOffset>, SampledFunction> by_start;
  for (const Hit& hit : hits_) {
    if (hit.frame.module == nullptr || hit.frame.is_return_address || !hit.function_start) continue;
    SampledFunction& function = by_start[{hit.frame.module->id(), *hit.function_start}];
    function.start = *hit.function_start;
    function.frames.push_back(hit.frame);
    function.samples += hit.samples;
  }
  std::vector<SampledFunction> functions;
  functions.reserve(by_start.size());
  for (auto& [start, function] : by_start) functions.push_back(std::move(function));
  std::ranges::stable_sort(functions, std::greater{}, &SampledFunction::samples);
  return functions;
}

std::size_t HotCode::list(const SampledFunction& function) {
  const Frame& first = function.frames.front();
  const auto extent = function_extent(first);
  if (!extent) return 0;
  const Module& module = *first.module;
  const auto [place, is_new] =
      places_.try_emplace({module.path(), module.build_id(), function.start.value}, listings_.size());
  if (is_new) listings_.push_back({module.path(), module.build_id()});
  std::vector<ListedInstruction>& listed = listings_[place->second].instructions;

  const ElfAddress anchor = first.module->elf()->address_of(first.offset).value();
  std::set<ElfAddress> sampled;
  for (const Frame& frame : function.frames) sampled.insert(anchor + (frame.offset - first.offset));

  std::vector<Instruction> code = disassemble(*first.module, *extent, sampled, false);
  std::vector<bool> is_listed = instructions_to_list(code, sampled);
  for (const ListedInstruction& known : listed) {
    if (known.index < code.size()) is_listed[known.index] = false;
  }
  const std::size_t size_before = listed.size();
  for (std::size_t index = 0; index < code.size(); ++index) {
    if (!is_listed[index]) continue;
    const std::uint64_t distance = code[index].address - anchor;
    const Frame frame{first.address + distance, first.module, first.offset + distance, first.mode};
    listed.push_back({code[index].address, frame.offset, std::move(code[index].text),
                      listed_chain(names_->locate(frame, {})), index});
  }
  std::ranges::sort(listed, {}, &ListedInstruction::address);
  return listed.size() - size_before;
}

void HotCode::end_recording(Diagnostics& diagnostics) {
  const std::size_t room_for_later = room_ / 2;
  try {
    for (const SampledFunction& function : hottest_first()) {
      if (room_ <= room_for_later) break;
      room_ -= std::min(room_, list(function));
    }
  } catch (const Error& error) {
    // The profile is worth having without its code.
    diagnostics.warn(fmt::format("no assembly is shown: {}", error.what()));
  }
  hits_.clear();
  names_ = nullptr;
}

}  // namespace regprof
