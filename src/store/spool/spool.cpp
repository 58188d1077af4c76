#include "store/spool/spool.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/os/output_file.h"
#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "store/store_error.h"

namespace regprof::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSpoolPrefix = ".regprof-spool-";
constexpr std::string_view kEntrySuffix = ".data";

[[noreturn]] void refuse_spool(const std::string& folder, std::string_view cause) {
  throw Error(fmt::format("cannot use the spool {}: {}", folder, cause),
              "Record into a folder of your own that has room, with -o.");
}

void give_to_sudo_user(int fd) {
  if (const std::optional<std::uint32_t> user = sudo_id("SUDO_UID"))
    std::ignore = fchown(fd, *user, sudo_id("SUDO_GID").value_or(getegid()));
}

/// It gets its name only once it is whole.
bool write_note(int folder, const std::string& name, const FileNote& note) {
  const std::string draft = name + ".draft";
  const FileDescriptor file(openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return false;
  give_to_sudo_user(file.get());
  if (write_all(file.get(), bytes_of(note.text())) && renameat(folder, draft.c_str(), folder, name.c_str()) == 0)
    return true;
  const int error = errno;
  unlinkat(folder, draft.c_str(), 0);
  errno = error;
  return false;
}

}  // namespace

Spool Spool::beside(const std::string& output_path, std::string_view server) {
  const auto hash = static_cast<std::uint32_t>(content_id(bytes_of(server)));
  return Spool(fs::path(output_path).parent_path() / fmt::format("{}{:08x}", kSpoolPrefix, hash));
}

bool Spool::is_spool(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && fs::canonical(path, ignored).filename().string().starts_with(kSpoolPrefix);
}

FileDescriptor Spool::open_folder() const {
  FileDescriptor folder(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder && errno == ENOENT) return folder;
  struct stat status{};
  if (!folder || fstat(folder.get(), &status) != 0) refuse_spool(folder_, errno_text(errno));
  // Whoever can write to it chooses what is read and sent.
  if (status.st_uid != geteuid() && status.st_uid != sudo_id("SUDO_UID"))
    refuse_spool(folder_, "it belongs to another user");
  return folder;
}

void Spool::add(const std::string& recording_path) const {
  const std::string name = fmt::format("{:020}-{}{}", date_now_ns(), getpid(), kEntrySuffix);
  const std::string target = fs::absolute(recording_path);
  // Another recorder removes the folder when it ends and finds it empty.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const bool is_new = mkdir(folder_.c_str(), 0700) == 0;
    if (!is_new && errno != EEXIST) break;
    const FileDescriptor folder = open_folder();
    if (!folder) continue;
    if (is_new) give_to_sudo_user(folder.get());
    if (linkat(AT_FDCWD, target.c_str(), folder.get(), name.c_str(), 0) == 0) return;
    if (errno != ENOENT && write_note(folder.get(), name, FileNote::of(target))) return;
  }
  refuse_spool(folder_, errno_text(errno));
}

Spool::Lock::~Lock() {
  // Closing is not enough, since a child that was forked meanwhile has the descriptor too.
  if (folder_) flock(folder_.get(), LOCK_UN);
}

std::optional<Spool::Lock> Spool::try_lock() const {
  FileDescriptor folder = open_folder();
  if (folder && flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  return Lock(std::move(folder));
}

std::vector<Spool::Entry> Spool::finished_entries() const {
  std::vector<Entry> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (!entry.path().string().ends_with(kEntrySuffix)) continue;
    std::optional<FileNote> note = FileNote::read(entry.path());
    const std::string recording = note ? note->find().value_or("") : entry.path().string();
    if (is_being_recorded(recording)) continue;
    const std::uintmax_t bytes = entry.file_size(error);
    entries.push_back({entry.path(), error ? 0 : bytes, std::move(note)});
  }
  std::ranges::sort(entries, {}, &Entry::path);
  return entries;
}

bool Spool::replace_note(const Entry& entry) const {
  const std::string draft = folder_ + "/.copy";
  while (const std::optional<std::string> recording = entry.note ? entry.note->find() : std::nullopt) {
    unlink(draft.c_str());
    std::error_code error;
    fs::copy_file(*recording, draft, error);
    if (!error && entry.note->describes(draft)) {
      give_to_sudo_user(open_regular_file(draft).get());
      fs::rename(draft, entry.path, error);
      if (!error) return true;
    }
    unlink(draft.c_str());
    // A new run may have moved it meanwhile.
    if (!entry.note->describes(*recording)) continue;
    throw StoreError(Failure::transient,
                     fmt::format("cannot copy {} to the spool: {}", printable(*recording),
                                 error ? error.message() : "the copy is unreadable"),
                     "Free some space there.");
  }
  return false;
}

void Spool::replace_notes() const {
  for (const Entry& entry : finished_entries()) {
    try {
      if (entry.note) std::ignore = replace_note(entry);
    } catch (const StoreError&) {
      // Sending it tries again, and reports the failure.
      continue;
    }
  }
}

void Spool::drop(const Entry& entry, const RecordingOutline& outline) const {
  // Each line starts anew and has an end mark, so one that a crash has cut spoils no other.
  const std::string line = fmt::format("\n{} {} {} {} {};", outline.id, outline.start_ns, outline.end_ns,
                                       outline.samples, absl::WebSafeBase64Escape(outline.host));
  const auto note = [&] {
    const FileDescriptor file(open(drops_path().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644));
    return file && write_all(file.get(), bytes_of(line));
  };
  const bool is_noted = note();
  unlink(entry.path.c_str());
  // On a full disk there may be room only now.
  if (!is_noted) note();
}

std::vector<RecordingOutline> Spool::drops() const { return parse_drops(read_file(drops_path()).value_or("")); }

void Spool::forget_drops() const { unlink(drops_path().c_str()); }

void Spool::remove_if_empty() const { rmdir(folder_.c_str()); }

std::vector<RecordingOutline> parse_drops(std::string_view text) {
  std::vector<RecordingOutline> drops;
  for (std::string_view line : lines_of(text)) {
    if (!line.ends_with(';')) continue;
    line.remove_suffix(1);
    RecordingOutline outline;
    bool is_whole = true;
    for (std::uint64_t* field : {&outline.id, &outline.start_ns, &outline.end_ns, &outline.samples}) {
      const std::optional<std::uint64_t> number = parse_unsigned(take_word(line));
      is_whole &= number.has_value();
      *field = number.value_or(0);
    }
    if (is_whole && absl::WebSafeBase64Unescape(std::string(line), &outline.host)) drops.push_back(std::move(outline));
  }
  return drops;
}

}  // namespace regprof::store
