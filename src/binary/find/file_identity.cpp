#include "binary/find/file_identity.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>

namespace regprof {

FileIdentity identity_in(const MmapRecord& mapping) {
  return {mapping.device_major, mapping.device_minor, mapping.inode,
          static_cast<std::uint32_t>(mapping.inode_generation),
          static_cast<std::uint32_t>(mapping.inode_generation >> 32)};
}

void set_identity(MmapRecord& mapping, const FileIdentity& identity) {
  mapping.device_major = identity.device_major;
  mapping.device_minor = identity.device_minor;
  mapping.inode = identity.inode;
  mapping.inode_generation = std::uint64_t{identity.number} << 32 | identity.generation;
}

bool has_inode(int fd, const FileIdentity& identity) {
  struct stat status{};
  if (fstat(fd, &status) != 0 || status.st_ino != identity.inode) return false;
  // The request is declared with a long, though file systems write an int.
  std::array<std::uint32_t, 2> generation{};
  return identity.generation == 0 || ioctl(fd, FS_IOC_GETVERSION, generation.data()) != 0 ||
         generation[0] == identity.generation;
}

bool is_on_device(int fd, const FileIdentity& identity) {
  struct stat status{};
  return fstat(fd, &status) == 0 && status.st_dev == makedev(identity.device_major, identity.device_minor);
}

}  // namespace regprof
