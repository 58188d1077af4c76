#include "capture/bpf/saved_registers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/bpf/protocol.h"
#include "capture/events/kernel_bugs.h"

namespace regprof {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its size comes from the file.
alignas(8) constexpr unsigned char kRegistersObject[] = {
#include "read_registers.bpf.inc"
};

}  // namespace

SavedRegisters::SavedRegisters() : object_(nullptr, bpf_object__close) {
  // An older kernel ignores the choice of a thread, and gives those of the whole machine.
  if (KernelVersion::running() < KernelVersion{6, 1}) return;
  object_.reset(bpf_object__open_mem(kRegistersObject, sizeof kRegistersObject, nullptr));
  if (object_ && bpf_object__load(object_.get()) != 0) object_.reset();
}

std::optional<ThreadRegisters> SavedRegisters::read(std::uint32_t tid) const {
  if (!object_) return std::nullopt;
  // bpf_iter_link_info's member `task`, which older headers lack. It starts with the tid.
  alignas(8) std::array<std::uint32_t, 4> choice{tid};
  bpf_link_create_opts options{.sz = sizeof options,
                               .iter_info = reinterpret_cast<bpf_iter_link_info*>(choice.data()),
                               .iter_info_len = sizeof choice};
  const int program = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "regprof_regs"));
  const FileDescriptor link(bpf_link_create(program, 0, BPF_TRACE_ITER, &options));
  const FileDescriptor output(link ? bpf_iter_create(link.get()) : -1);
  ThreadRegisters saved;
  static_assert(sizeof saved == 8 * std::size_t{STACK_REGISTER_SLOTS + 1});
  return ::read(output.get(), &saved, sizeof saved) == sizeof saved ? std::optional(saved) : std::nullopt;
}

}  // namespace regprof
