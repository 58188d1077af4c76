#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/file.h"
#include "store/spool/file_note.h"
#include "store/summed_recording.h"

namespace regprof::store {

/// A hidden folder beside the recordings, with a hard link to each one that a server does not have yet. A file is
/// linked before it has a sample, so a recorder that is killed at any moment leaves nothing behind that the next one
/// would not push. A link takes no space while the file is kept anyway, and keeps it when retention removes its name.
/// Where there are no hard links, a FileNote stands in until the file is finished and can be copied.
///
/// Several recorders can share a spool. Any may add to it, and only the one that holds its lock takes from it.
class Spool {
 public:
  struct Entry {
    std::string path;
    std::uint64_t bytes = 0;
    /// Set while the entry is no more than that.
    std::optional<FileNote> note{};
  };

  explicit Spool(std::string folder) : folder_(std::move(folder)) {}
  /// The one for this server, beside a recorder's output.
  [[nodiscard]] static Spool beside(const std::string& output_path, std::string_view server);
  [[nodiscard]] static bool is_spool(const std::string& path);

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// Throws Error.
  void add(const std::string& recording_path) const;

  /// Releases the lock when it goes.
  class Lock {
   public:
    explicit Lock(FileDescriptor folder) : folder_(std::move(folder)) {}
    Lock(Lock&&) = default;
    ~Lock();

   private:
    FileDescriptor folder_;
  };
  /// None if another holds it. Throws Error if the folder is not the user's own.
  [[nodiscard]] std::optional<Lock> try_lock() const;

  /// Oldest first, without those that are still being recorded.
  [[nodiscard]] std::vector<Entry> finished_entries() const;
  /// Puts a copy of the recording in the place of its note. False if it is gone. Throws StoreError if there is no room.
  [[nodiscard]] bool replace_note(const Entry& entry) const;
  /// The same for all notes, as far as it can.
  void replace_notes() const;
  /// Notes the recording among the drops, and removes its entry.
  void drop(const Entry& entry, const RecordingOutline& outline) const;
  /// Those that the server has not been told of. One can be there twice.
  [[nodiscard]] std::vector<RecordingOutline> drops() const;
  void forget_drops() const;
  void remove_if_empty() const;

 private:
  [[nodiscard]] std::string drops_path() const { return folder_ + "/.dropped"; }
  /// None if it is not there.
  [[nodiscard]] FileDescriptor open_folder() const;

  std::string folder_;
};

/// A line for each drop. Others, such as one that a crash has cut, are passed over.
[[nodiscard]] std::vector<RecordingOutline> parse_drops(std::string_view text);

}  // namespace regprof::store
