#include "api/published_sample.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/conversions.h"
#include "api/released_values.h"
#include "regprof/error.h"

namespace regprof::inline v1 {
namespace {

const PublishedDetails& data_of(const SampleDetails& details) { return static_cast<const PublishedDetails&>(details); }

const PublishedDetails::OfFrame& data_of(const SampleDetails& details, std::size_t frame) {
  const auto& frames = data_of(details).frames;
  if (frame < frames.size()) return frames[frame];
  throw UsageError(fmt::format("there is no frame {} in a stack of {}", frame, frames.size()),
                   "Pass an index into the frames of the current sample.");
}

std::optional<Registers> publish_registers(const std::optional<RegisterSet>& registers) {
  return registers ? std::optional(RegistersAccess::to_public(*registers)) : std::nullopt;
}

}  // namespace

std::span<const SampleLabel> SampleDetails::labels() const { return data_of(*this).all_labels; }

std::optional<std::string_view> SampleDetails::label(std::string_view key) const {
  const auto found = std::ranges::find(labels(), key, &SampleLabel::key);
  return found != labels().end() ? std::optional(found->value) : std::nullopt;
}

std::string_view SampleDetails::runtime(std::size_t frame) const { return data_of(*this, frame).runtime; }
std::string_view SampleDetails::via_name(std::size_t frame) const { return name(data_of(*this, frame).via); }
std::string_view SampleDetails::stack_end_name() const { return name(data_of(*this).stack_end); }

void append_named_frames(const Frame& frame, const Location& location, std::vector<NamedFrame>& frames) {
  for (const SourceFrame& call : location.chain) {
    frames.push_back({.address = frame.address.value,
                      .function = call.function,
                      .module = location.module != nullptr ? location.module->path() : std::string_view{},
                      .module_offset = frame.module != nullptr ? std::optional(frame.offset.value) : std::nullopt,
                      .file = call.file,
                      .line = call.line,
                      .mode = frame.mode,
                      .via = nearest_released(frame.via),
                      .inlined = location.is_inlined_script || &call != &location.chain.back()});
  }
}

const CorrectedSample* PublishedSample::assign(const Sample* source) {
  details.all_labels.clear();
  details.frames.clear();
  details.stack_end = source != nullptr ? source->stack_end : StackEnd::not_sampled;
  if (source == nullptr) return nullptr;

  for (const auto& [key, value] : source->labels) details.all_labels.push_back({key, value});
  std::vector<NamedFrame> frames = std::move(sample.frames);
  frames.clear();
  for (std::size_t index = 0; index < source->frames.size(); ++index) {
    const Location& location = *source->locations[index];
    append_named_frames(source->frames[index], location, frames);
    details.frames.resize(frames.size(), {source->frames[index].via, location.runtime});
  }
  sample = {.event = source->event->name,
            .pid = source->origin.pid,
            .tid = source->origin.tid,
            .cpu = source->origin.cpu,
            .time_ns = source->origin.time_ns,
            .comm = source->comm,
            .period = source->weight,
            .ip = source->ip ? std::optional(source->ip->value) : std::nullopt,
            .mode = source->mode,
            .abi = source->abi,
            .user_regs = publish_registers(source->user_regs),
            .intr_regs = publish_registers(source->intr_regs),
            .notes = source->notes,
            .stack_end = nearest_released(source->stack_end),
            .frames = std::move(frames)};
  return &sample;
}

}  // namespace regprof::inline v1
