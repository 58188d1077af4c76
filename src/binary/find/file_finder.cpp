#include "binary/find/file_finder.h"

#include <fmt/format.h>
#include <zlib.h>

#include <cstdlib>

#include "base/byte_reader.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "binary/find/apk.h"
#include "binary/find/debuginfod.h"

namespace regprof {
namespace {

constexpr std::string_view kDebugFolder = "/usr/lib/debug";

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "." : path.substr(0, slash));
}

/// "FOLDER/.build-id/ab/cdef"
std::string build_id_path(std::string_view folder, const BuildId& build_id) {
  return fmt::format("{}/.build-id/{}", folder, build_id.hex().insert(build_id.empty() ? 0 : 2, "/"));
}

std::unique_ptr<ElfFile> open_with_build_id(const std::string& path, const std::string& root, const BuildId& build_id) {
  if (build_id.empty()) return nullptr;
  std::unique_ptr<ElfFile> elf = ElfFile::open(path, root);
  return elf && elf->build_id() == build_id ? std::move(elf) : nullptr;
}

std::unique_ptr<ElfFile> open_in_build_id_folder(const std::string& root, const BuildId& build_id) {
  return open_with_build_id(build_id_path(kDebugFolder, build_id) + ".debug", root, build_id);
}

bool has_dwarf(const ElfFile& elf) { return elf.find_section(".debug_info") != nullptr; }

/// `path` is where the binary was when it ran, from which its link is followed.
std::unique_ptr<ElfFile> follow_debug_link(const std::string& root, const ElfFile& elf, std::string_view path) {
  ByteReader link(elf.section(".gnu_debuglink").value_or(ElfRegion{}).bytes, elf.byte_order());
  const std::string_view name = base_name(link.c_string());
  link.seek((link.offset() + 3) / 4 * 4);
  const std::uint32_t checksum = link.u32();
  if (!link.ok()) return nullptr;

  const std::string folder = folder_of(path);
  for (const std::string& place : {folder, folder + "/.debug", std::string(kDebugFolder) + folder}) {
    std::unique_ptr<ElfFile> debug = ElfFile::open(fmt::format("{}/{}", place, name), root);
    if (!debug || (!has_dwarf(*debug) && debug->bytes().size() == elf.bytes().size())) continue;
    // The checksum reads the whole file, so it decides only where a build id cannot.
    const bool has_ids = !elf.build_id().empty() && !debug->build_id().empty();
    const auto* bytes = reinterpret_cast<const Bytef*>(debug->bytes().data());
    if (has_ids ? debug->build_id() == elf.build_id() : crc32_z(0, bytes, debug->bytes().size()) == checksum) {
      return debug;
    }
  }
  return nullptr;
}

/// Older versions of perf keep the file itself where newer ones keep a folder.
std::unique_ptr<ElfFile> open_in_perf_cache(const BuildId& build_id, std::string_view name) {
  const std::string path = perf_cache_path(build_id, name);
  std::unique_ptr<ElfFile> elf = open_with_build_id(path, {}, build_id);
  return elf || name == "debug" ? std::move(elf) : open_with_build_id(folder_of(path), {}, build_id);
}

}  // namespace

std::string perf_cache_path(const BuildId& build_id, std::string_view name) {
  const char* chosen = std::getenv("PERF_BUILDID_DIR");
  const char* home = std::getenv("HOME");
  const std::string folder = chosen != nullptr ? chosen : fmt::format("{}/.debug", home != nullptr ? home : "");
  return fmt::format("{}/{}", build_id_path(folder, build_id), name);
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

FileFinder::FileFinder(std::string sysroot, Network network, Diagnostics& diagnostics)
    : sysroot_(std::move(sysroot)), diagnostics_(diagnostics) {
  if (network == Network::allowed && Debuginfod::is_configured()) {
    debuginfod_ = std::make_unique<Debuginfod>(diagnostics);
  }
}

FileFinder::~FileFinder() = default;

bool FileFinder::check_build_id(const ElfFile& elf, const BuildId& recorded) const {
  if (recorded.empty() || elf.build_id() == recorded) return true;
  diagnostics_.warn(fmt::format(
      "{} is not the file that was recorded, so it is not used: its build id is {}, not {}. Put the recorded file "
      "under a folder and pass that as --sysroot.",
      printable(elf.path()), elf.build_id().empty() ? "missing" : elf.build_id().hex(), recorded.hex()));
  return false;
}

std::unique_ptr<ElfFile> FileFinder::find_binary(const std::string& path, const BuildId& build_id, Names names) const {
  const std::string plain_path(without_deleted_mark(path));
  // What now has the name of a deleted file is another file, unless a build id says otherwise.
  const bool can_be_there = path.starts_with('/') && (plain_path == path || !build_id.empty());
  std::unique_ptr<ElfFile> at_path = can_be_there ? open_possibly_in_apk(plain_path, sysroot_) : nullptr;
  // People also gather a board's files in one flat folder.
  const std::string flat_path = "/" + std::string(base_name(plain_path));
  if (build_id.empty() && !at_path && can_be_there && !sysroot_.empty()) return ElfFile::open(flat_path, sysroot_);
  if (build_id.empty() || (at_path && at_path->build_id() == build_id)) return at_path;

  if (!sysroot_.empty()) {
    if (auto elf = open_with_build_id(flat_path, sysroot_, build_id)) return elf;
  }
  if (auto elf = open_with_build_id(build_id_path(kDebugFolder, build_id), sysroot_, build_id)) return elf;
  if (auto elf = open_in_perf_cache(build_id, path.starts_with("[vdso") ? "vdso" : "elf")) return elf;
  if (debuginfod_ && path.starts_with('/')) {
    if (auto elf = debuginfod_->fetch(Debuginfod::File::executable, build_id, path)) return elf;
  }
  // A rebuild lies between the two recordings of most diffs, and takes nothing from them.
  if (at_path && names == Names::recording) {
    diagnostics_.notice(fmt::format("{} has changed since it was recorded, so its names come from the recording",
                                    printable(at_path->path())));
    return nullptr;
  }
  return at_path && check_build_id(*at_path, build_id) ? std::move(at_path) : nullptr;
}

std::unique_ptr<ElfFile> FileFinder::find_debug_file_below(const std::string& root, const ElfFile& elf,
                                                           const std::string& path) {
  if (has_dwarf(elf)) return nullptr;
  if (auto debug = open_in_build_id_folder(root, elf.build_id())) return debug;
  if (auto debug = follow_debug_link(root, elf, path)) return debug;
  const std::string_view plain_path = without_deleted_mark(path);
  for (const std::string& place : {fmt::format("{}.debug", plain_path), fmt::format("{}{}", kDebugFolder, plain_path),
                                   fmt::format("{}{}.debug", kDebugFolder, plain_path)}) {
    if (auto debug = open_with_build_id(place, root, elf.build_id())) return debug;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> FileFinder::find_debug_file_by_id(const BuildId& build_id) const {
  if (auto debug = open_in_build_id_folder(sysroot_, build_id)) return debug;
  if (auto debug = sysroot_.empty() ? nullptr : open_in_build_id_folder({}, build_id)) return debug;
  return open_in_perf_cache(build_id, "debug");
}

std::unique_ptr<ElfFile> FileFinder::find_debug_file(const ElfFile* elf, const BuildId& build_id,
                                                     const std::string& path) const {
  if (elf != nullptr && has_dwarf(*elf)) return nullptr;
  if (auto debug = elf != nullptr ? find_debug_file_below(sysroot_, *elf, path) : nullptr) return debug;
  if (build_id.empty()) return nullptr;
  if (auto debug = find_debug_file_by_id(build_id)) return debug;
  // perf may have cached the binary before it was stripped.
  if (auto cached = open_in_perf_cache(build_id, "elf"); cached && has_dwarf(*cached)) return cached;
  return debuginfod_ ? debuginfod_->fetch(Debuginfod::File::debug_info, build_id, path) : nullptr;
}

std::unique_ptr<ElfFile> FileFinder::find_companion(const std::string& path, const BuildId& build_id,
                                                    const std::string& referrer,
                                                    const std::string& process_root) const {
  const std::string folder = folder_of(referrer);
  const std::string named = path.starts_with('/') ? path : folder + "/" + path;
  const std::string beside = fmt::format("{}/{}", folder, base_name(path));
  for (const std::string& root : {process_root.empty() ? sysroot_ : process_root, sysroot_}) {
    for (const std::string& place : {named, beside}) {
      std::unique_ptr<ElfFile> elf = ElfFile::open(place, root);
      if (elf && (build_id.empty() || elf->build_id() == build_id)) return elf;
    }
  }
  if (build_id.empty()) return nullptr;
  if (auto elf = find_debug_file_by_id(build_id)) return elf;
  return debuginfod_ ? debuginfod_->fetch(Debuginfod::File::debug_info, build_id, path) : nullptr;
}

}  // namespace regprof
