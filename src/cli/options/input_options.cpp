#include "cli/options/input_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"

namespace regprof {
namespace {

/// A path that the user typed is checked at once, since the reader would silently do without it.
Option existing_path_option(std::string names, std::string value_name, std::string help, std::string& target) {
  const bool wants_folder = value_name == "DIR";
  const auto apply = [&target, wants_folder](const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
      throw Error(fmt::format("cannot open {}: {}", path, errno_text(errno)), "Check the path.");
    if (S_ISDIR(status.st_mode) != wants_folder) {
      throw UsageError(fmt::format("{} is {}a folder", path, wants_folder ? "not " : ""), "Check the path.");
    }
    target = path;
  };
  return {std::move(names), std::move(value_name), std::move(help), apply};
}

Option source_map_option(SymbolOptions& symbols) {
  const auto apply = [&symbols](const std::string& value) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("'{}' has no '='", value), "Write it as OLD=NEW.");
    symbols.source_map.emplace_back(value.substr(0, equals), value.substr(equals + 1));
  };
  return {"--source-map", "OLD=NEW",
          "Look for source files under NEW where the debug info says OLD. An OLD of . stands for any relative path.",
          apply, Arity::many};
}

Option guest_option(AttributionPolicy& policy) {
  const auto apply = [&policy](const std::string& value) {
    policy.guest = value == "omit" ? GuestPolicy::omit : value == "zero" ? GuestPolicy::zero : GuestPolicy::skip;
  };
  return {.names = "--guest",
          .value_name = "MODE",
          .help =
              "A guest's samples carry the host's registers: omit the registers (the default), zero them, or skip "
              "the samples.",
          .apply = apply,
          .choices = {"omit", "zero", "skip"}};
}

bool is_same_regular_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::vector<Option> InputOptions::options() {
  std::vector<Option> all = lookup_options();
  all.insert(
      all.begin(),
      list_option(
          "-i,--input", "FILE",
          "The recording, a folder of them, a store such as clickhouse://db:8123/profiles, or - for standard input. "
          "The default is regprof.data, or else perf.data.",
          inputs));
  return all;
}

std::vector<Option> InputOptions::lookup_options() {
  SymbolOptions& symbols = stream.symbols;
  return {
      existing_path_option("--sysroot,--symfs", "DIR", "Look for the recorded files under DIR.", stream.search.sysroot),
      existing_path_option("--vdso", "FILE",
                           "The recorded kernel's vDSO. A vdso.so beside the recording is found by itself.",
                           stream.search.vdso),
      existing_path_option("--kallsyms", "FILE", "The recorded kernel's /proc/kallsyms.", symbols.kallsyms),
      existing_path_option("--vmlinux", "FILE", "The recorded kernel's image, with symbols.", symbols.vmlinux),
      source_map_option(symbols),
      guest_option(stream.policy),
      existing_path_option("--guest-kallsyms", "FILE", "The guest kernel's /proc/kallsyms.", symbols.guest_kallsyms),
      existing_path_option("--guest-vmlinux", "FILE", "The guest kernel's image, with symbols.", symbols.guest_vmlinux),
      flag_option("--raw", "Show another tool's samples as the kernel gave them, without corrections.",
                  stream.policy.raw),
      jobs_option(stream.jobs),
      {"-f,--force", "", "Accepted for perf's sake; a recording is read whoever owns it.", [](const std::string&) {},
       Arity::flag},
  };
}

std::vector<std::string> InputOptions::paths() const {
  if (!inputs.empty()) return inputs;
  for (const char* name : {"regprof.data", "perf.data"}) {
    if (access(name, F_OK) == 0) return {name};
  }
  throw Error("there is no regprof.data or perf.data in this folder",
              "Make a recording with 'regprof record -- COMMAND', or name one with -i FILE.");
}

std::shared_ptr<SummedSource> InputOptions::summed_source(const std::string& input) const {
  if (store::is_url(input)) return store::open_store(store::parse_store_address(input), store_detail);
  return open_imported_profile(input, importing);
}

Sources InputOptions::sources() const {
  Sources sources{.stream = stream};
  for (std::string& path : paths()) {
    if (std::shared_ptr<SummedSource> sums = summed_source(path)) {
      sources.summed.push_back(std::move(sums));
    } else {
      sources.paths.push_back(std::move(path));
    }
  }
  return sources;
}

std::string InputOptions::single_path() const {
  if (inputs.size() > 1) throw UsageError("this command reads one recording at a time", "Give -i once.");
  const Sources only = sources();
  if (!only.summed.empty()) throw needs_single_samples_error();
  return only.paths.front();
}

void InputOptions::refuse_to_overwrite(const std::string& output) const {
  for (const std::string& path : paths()) {
    if (is_same_regular_file(path, output)) {
      throw Error(fmt::format("{} is the recording itself", output), "Name another file with -o.");
    }
  }
}

}  // namespace regprof
