#pragma once

#include <optional>

#include "base/address.h"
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

  [[nodiscard]] bool stops_thread() const { return kind != WatchKind::call && kind != WatchKind::entry; }
};

}  // namespace regprof
