#include "runtimes/dotnet/hijack_helper.h"

#include <cstring>

#include "unwind/code/code.h"

namespace regprof::dotnet {

std::optional<HijackHelper> find_hijack_helper(const ElfFile& runtime) {
  // push rax, rbp, rbx, r15, r14, r13 and r12
  constexpr std::string_view kFirstPushes = "\x50\x55\x53\x41\x57\x41\x56\x41\x55\x41\x54";
  const std::optional<ElfRegion> text = runtime.abi() == Abi::x86_64 ? runtime.section(".text") : std::nullopt;
  const void* found =
      text ? memmem(text->bytes.data(), text->bytes.size(), kFirstPushes.data(), kFirstPushes.size()) : nullptr;
  if (!text || found == nullptr) return std::nullopt;
  const auto start = static_cast<std::size_t>(static_cast<const std::byte*>(found) - text->bytes.data());
  const unwind::Code code{&abi_info(Abi::x86_64), text->bytes.subspan(start)};

  // Then the registers that can hold a result: rcx from .NET 10 on, rdx and rax.
  std::size_t at = kFirstPushes.size();
  std::int32_t return_slot = 6 * 8;
  for (; (code.u8(at) & 0xfc) == 0x50 && at < 2 * kFirstPushes.size(); ++at) return_slot += 8;
  // mov rdi, rsp; lea rsp, [rsp - N]; two stores of xmm registers; call
  if (!code.has(at, "48 89 e7 48 8d 64 24") || !code.has(at + 19, "e8")) return std::nullopt;
  return_slot -= code.read<std::int8_t>(at + 7);
  return HijackHelper{{text->address + start, text->address + (start + at + 25)},
                      {FrameRule::Base::stack_pointer, return_slot, return_slot - 8}};
}

}  // namespace regprof::dotnet
