#pragma once

#include "model/module.h"
#include "perfdata/records/record.h"

namespace regprof {

[[nodiscard]] FileIdentity identity_in(const MmapRecord& mapping);
/// The kernel's generation has 32 bits in a field of 64, so the file's number goes in the upper half.
void set_identity(MmapRecord& mapping, const FileIdentity& identity);

/// Whether an open file has this inode. A file system gives a deleted file's inode to the next new one, so the
/// generation counts too, where both sides know it. The device does not: on overlayfs and btrfs, stat gives another
/// than the kernel records.
[[nodiscard]] bool has_inode(int fd, const FileIdentity& identity);
[[nodiscard]] bool is_on_device(int fd, const FileIdentity& identity);

}  // namespace regprof
