#pragma once

#include <optional>
#include <vector>

#include "base/address.h"
#include "capture/events/probe_tag.h"
#include "regprof/terms.h"

namespace regprof {

class Module;

/// One instruction in one process.
struct CodeSite {
  Address address;
  Abi abi = Abi::x86_64;
  bool is_thumb = false;
  /// Null in code that has no file, such as the vDSO. The rest is then zero.
  const Module* module = nullptr;
  FileOffset offset;
  Range<Address> mapping;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  /// A USDT probe's counter in the same file, which must be raised for the code to come here.
  std::optional<FileOffset> semaphore{};
};

/// Why regprof wants to know that a thread has reached a site.
enum class WatchKind : std::uint8_t {
  call,             ///< To take a sample. The thread does not stop.
  entry,            ///< To keep the call's parameters for --var. The thread does not stop.
  exit,             ///< To see how a call ends, for --returns. The thread does not stop.
  new_caller,       ///< A timed call may have a return address that has no probe yet.
  resolver,         ///< An IFUNC's resolver begins.
  resolver_return,  ///< It has returned the address of the code that calls will reach.
  loader,           ///< The dynamic loader has changed its list of libraries.
};

struct Watch {
  WatchKind kind = WatchKind::call;
  /// Which --call it serves.
  std::size_t function = 0;
  CodeSite site;
  /// The thread must stop here even if it blocks every signal, or later calls would be missed.
  bool must_stop = false;
  ProbeTag tag{};
  /// Further sites with the same meaning, in the same mapping.
  std::vector<CodeSite> more_sites{};
  /// For a new caller: the function's entry, and the return addresses at which the thread need not stop.
  Address entry{};
  std::vector<std::uint64_t> known_callers{};

  [[nodiscard]] bool takes_samples() const { return kind == WatchKind::call || kind == WatchKind::exit; }
  [[nodiscard]] bool stops_thread() const { return !takes_samples() && kind != WatchKind::entry; }
};

}  // namespace regprof
