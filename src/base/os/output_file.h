#pragma once

#include <cstdint>
#include <string>

#include "base/os/file.h"
#include "regprof/error.h"

namespace regprof {

/// The value of SUDO_UID or SUDO_GID, which count only for root.
[[nodiscard]] std::optional<std::uint32_t> sudo_id(const char* variable);

/// The path is that of a recording which is still being written.
class OutputInUse : public Error {
 public:
  using Error::Error;
};

/// A file that the user asked us to write. It has no name until `publish()`, so a command that fails or is killed
/// before then leaves the folder as it was. A link at the path is replaced, not followed. Under sudo the file belongs
/// to the invoking user. "-", "/dev/stdout", "/dev/fd/N", FIFOs and character devices are written directly.
///
/// A recording holds a lock (flock) on its file for as long as it is open, and no output replaces or moves such a file.
class OutputFile {
 public:
  enum class Kind : std::uint8_t {
    recording,  ///< Mode 0600. The previous file is kept as PATH.old.
    document,   ///< The umask's mode, or the previous file's, which it replaces.
  };

  /// Throws Error if the path cannot be written, or OutputInUse. So does `publish`.
  OutputFile(const std::string& path, Kind kind);
  /// Adopts a descriptor that needs no publishing. `name` is what an error calls it.
  OutputFile(FileDescriptor file, std::string name);

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether the file starts empty and what was written can be overwritten. A pipe's cannot.
  [[nodiscard]] bool is_seekable() const;

  /// Gives the file its name; later calls do nothing. Writing can go on through the same `fd()`.
  void publish();

 private:
  void create_unnamed(std::uint32_t mode);
  void publish_by_link();
  void publish_by_copy();
  bool keep_previous();
  /// Throws OutputInUse if publishing would move or replace a live recording. The result holds the lock on the file
  /// at the path, and is none if the name is free.
  [[nodiscard]] std::optional<FileDescriptor> lock_previous() const;

  FileDescriptor file_;
  std::string name_;
  /// Where the file will be published, until it has been.
  FileDescriptor folder_;
  std::string entry_;
  Kind kind_ = Kind::document;
  /// The file system has no unnamed files, so the bytes wait in memory.
  bool is_in_memory_ = false;
};

}  // namespace regprof
