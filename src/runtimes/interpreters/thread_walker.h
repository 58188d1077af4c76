#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "runtimes/interpreters/bpf_record.h"

namespace regprof {

/// The user registers of a 64-bit thread that is not running.
struct ThreadRegisters {
  /// The slots that it has, as perf's mask.
  static constexpr std::uint64_t kSlots = (std::uint64_t{1} << 33) - 1;

  /// By perf's slot numbers.
  std::array<std::uint64_t, 33> slots{};
  std::uint64_t thread_pointer = 0;

  /// The slots that `mask` names, as a sample has them.
  [[nodiscard]] std::vector<std::uint64_t> dump(std::uint64_t mask) const;
};

/// Runs an interpreter's walker outside BPF, on a thread that is stopped or asleep.
class ThreadWalker {
 public:
  static constexpr std::size_t kPageBytes = 4096;
  using Page = std::array<std::byte, kPageBytes>;
  /// False if the page at that address cannot be read.
  using PageReader = std::function<bool(Address, Page&)>;

  /// The record that the BPF program would send. It is valid until the next call.
  [[nodiscard]] Bytes walk(const interpreter& description, std::uint32_t tid, const ThreadRegisters& registers,
                           Address sp);
  [[nodiscard]] Bytes walk(const interpreter& description, PageReader reader, const ThreadRegisters& registers,
                           Address sp);

 private:
  bool read(std::span<std::byte> to, std::uint64_t address);
  const Page* page_at(std::uint64_t address);

  PageReader reader_;
  /// A walk makes many small reads, and each system call costs as much as a page. An unreadable page has no index.
  absl::flat_hash_map<std::uint64_t, std::optional<std::size_t>> page_indices_;
  std::vector<Page> pages_;
  ByteBuffer record_;
};

}  // namespace regprof
