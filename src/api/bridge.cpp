#include "api/bridge.h"

namespace regprof::inline v1 {

Registers RegistersAccess::publish(const RegisterSet& registers) {
  Registers result(registers.abi());
  result.known_ = registers.known();
  for (Register reg = 0; reg < Register{kMaxRegisters}; ++reg) result.values_[reg] = registers.get(reg).value_or(0);
  return result;
}

RegisterSet RegistersAccess::import(const Registers& registers) {
  RegisterSet result(registers.abi());
  for (Register reg = 0; reg < Register{kMaxRegisters}; ++reg) result.set(reg, registers.values_[reg]);
  result.keep_only(registers.known_);
  return result;
}

Diagnostics::Listener warning_listener(const LookupOptions& options) {
  return [on_warning = options.on_warning](Diagnostics::Kind kind, std::string_view text) {
    if (kind == Diagnostics::Kind::warning && on_warning) on_warning(text);
  };
}

StreamOptions stream_options(const LookupOptions& options) {
  StreamOptions result;
  result.search.sysroot = result.symbols.sysroot = options.sysroot;
  result.search.vdso = options.vdso;
  result.symbols.kallsyms = options.kallsyms;
  result.symbols.vmlinux = options.vmlinux;
  result.symbols.inlines = result.symbols.lines = options.debug_info;
  return result;
}

void append_named(const Frame& frame, const Location& location, std::vector<NamedFrame>& frames) {
  for (const SourceFrame& call : location.chain) {
    frames.push_back({.address = frame.address.value,
                      .function = call.function,
                      .module = location.module != nullptr ? location.module->path() : std::string_view{},
                      .module_offset = frame.module != nullptr ? std::optional(frame.offset.value) : std::nullopt,
                      .file = call.file,
                      .line = call.line,
                      .mode = frame.mode,
                      .via = frame.via,
                      .inlined = &call != &location.chain.back()});
  }
}

const CorrectedSample* publish_next(SampleStream& stream, CorrectedSample& result) {
  const Sample* sample = stream.next();
  if (sample == nullptr) return nullptr;
  const auto publish = [](const std::optional<RegisterSet>& registers) {
    return registers ? std::optional(RegistersAccess::publish(*registers)) : std::nullopt;
  };
  std::vector<NamedFrame> frames = std::move(result.frames);
  frames.clear();
  for (std::size_t index = 0; index < sample->frames.size(); ++index) {
    append_named(sample->frames[index], *sample->locations[index], frames);
  }
  result = {.event = sample->event->name,
            .pid = sample->origin.pid,
            .tid = sample->origin.tid,
            .cpu = sample->origin.cpu,
            .time_ns = sample->origin.time_ns,
            .comm = sample->comm,
            .period = sample->weight,
            .ip = sample->ip ? std::optional(sample->ip->value) : std::nullopt,
            .mode = sample->mode,
            .abi = sample->abi,
            .user_regs = publish(sample->user_regs),
            .intr_regs = publish(sample->intr_regs),
            .notes = sample->notes,
            .stack_end = sample->stack_end,
            .frames = std::move(frames)};
  return &result;
}

}  // namespace regprof::inline v1
