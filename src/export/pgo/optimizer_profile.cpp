#include "export/pgo/optimizer_profile.h"

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "elf/elf_file.h"
#include "export/pgo/bolt_fdata.h"
#include "export/pgo/gcc_afdo.h"
#include "export/pgo/llvm_sample.h"
#include "export/pgo/recorded_binaries.h"
#include "export/tracks.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

constexpr ExportFormat kLlvmSample{"llvm-sample", ".llvm-sample", ExportDetail::lines, false, nullptr};
constexpr ExportFormat kGccAfdo{"gcc-afdo", ".gcov", ExportDetail::lines, true, nullptr};
constexpr ExportFormat kBolt{"bolt", ".fdata", ExportDetail::lines, false, nullptr};
constexpr std::array kOptimizerFormats{kLlvmSample, kGccAfdo, kBolt};

/// With fewer, most blocks that run have none.
constexpr std::uint64_t kEnoughSamplesToOptimize = 10'000;

ProfileMeasure measure_of_running_code(const Profile& profile, const BranchRecords& branches) {
  std::vector<ProfileMeasure> measures = sampled_measures(profile);
  std::erase_if(measures, [](const Measure& one) { return !one.traits.is_statistical || one.traits.is_waiting; });
  for (ProfileMeasure& measure : measures) {
    const std::string unit = lower_case(measure.unit_name);
    const bool counts_code = unit.find("instructions") != std::string::npos || unit.starts_with("inst_retired") ||
                             unit.find("br") != std::string::npos || measure.unit == Unit::samples;
    if (measure.follows_time() || counts_code) return std::move(measure);
  }
  // The event for taken branches often has only a number, such as r20c4. Its records give the counts anyway.
  if (!measures.empty() && !branches.empty()) return std::move(measures.front());
  throw Error("there are no samples of CPU time, cycles, instructions or branches to optimize by",
              "Record the program at work, with `regprof record -F 10000 -- PROGRAM`.");
}

struct SampledModule {
  ModuleId id = kNoModule;
  std::uint64_t samples = 0;
};

bool is_system_library(const ProfileModule& module) {
  return is_library(module) && (module.path.starts_with("/usr/lib") || module.path.starts_with("/lib"));
}

/// The files that samples hit, the busiest first. The system's libraries count only if nothing else was hit.
std::vector<SampledModule> modules_to_optimize(const Profile& profile, const ProfileMeasure& measure) {
  std::vector<SampledModule> modules(profile.modules.size());
  for (const ProfileRow& row : profile.rows) {
    const StackId stack = without_script_leaves(profile, row.stack);
    const ModuleId id = stack == kEmptyStack ? kNoModule : profile.frames[profile.stacks[stack].frame].module;
    modules[id] = {id, modules[id].samples + measure.amount_of(row).samples};
  }
  std::erase_if(modules, [&](SampledModule module) {
    return module.samples == 0 || profile.modules[module.id].kind != ModuleKind::file;
  });
  const auto is_systems = [&](SampledModule module) { return is_system_library(profile.modules[module.id]); };
  if (!std::ranges::all_of(modules, is_systems)) std::erase_if(modules, is_systems);
  if (modules.empty()) {
    throw Error("no sample has an address in a program or a library, so there is nothing to optimize",
                "Record the program at work, with `regprof record -F 10000 -- PROGRAM`.");
  }
  std::ranges::stable_sort(modules, std::greater{}, &SampledModule::samples);
  return modules;
}

/// The flag, if the module was built with one that gives LLVM's discriminators another meaning.
std::string_view flag_for_other_discriminators(const Module& module) {
  const ElfFile& elf = module.debug_elf() != nullptr ? *module.debug_elf() : *module.elf();
  if (elf.find_section(".pseudo_probe") != nullptr) return "-fpseudo-probe-for-profiling";
  const std::optional<ElfRegion> names = elf.section(".strtab");
  const bool is_flow_sensitive = names && text_of(names->bytes).find("__llvm_fs_discriminator__") != std::string::npos;
  return is_flow_sensitive ? "-mllvm -enable-fs-discriminator" : "";
}

/// One export: the profile's modules, counted one by one.
class OptimizerExport {
 public:
  OptimizerExport(const Profile& profile, const BranchRecords& branches, const std::set<std::string>& replaced_files,
                  const std::string& sysroot, Diagnostics& diagnostics)
      : profile_(profile),
        branches_(branches),
        replaced_files_(replaced_files),
        binaries_(sysroot),
        diagnostics_(diagnostics) {}

  void write_for_bolt(Sink& out) {
    const SampledModule chosen = modules_.front();
    if (modules_.size() > 1) {
      diagnostics_.notice(fmt::format("BOLT takes one file at a time, and this is for {}; for {}, pass --module",
                                      path_of(chosen), path_of(modules_[1])));
    }
    const Module& module = open(chosen);
    CountedFunctions functions = count(chosen, module);
    if (functions.empty() || module.elf()->find_section(".symtab") == nullptr) {
      throw Error(fmt::format("{} has no symbol table, which BOLT needs", path_of(chosen)),
                  "Link it with -Wl,--emit-relocs, do not strip it, and record it again.");
    }
    write_bolt_fdata(std::move(functions), branches_.of(profile_.modules[chosen.id]), module, out);
    mention_few_samples(chosen);
  }

  void write_for_gcc(Sink& out) {
    const SourceProfile counts = counts_for(Compiler::gcc);
    write_gcc_afdo(counts, gcc_release_, out);
  }

  /// A compiler ignores the functions that it does not build, so one profile serves a program and its libraries.
  SourceProfile counts_for(Compiler compiler) {
    SourceProfile counts;
    std::vector<std::pair<SampledModule, Error>> failures;
    for (const SampledModule module : modules_) {
      try {
        add_module(module, compiler, counts);
      } catch (const Error& error) {
        failures.emplace_back(module, error);
      }
    }
    if (counts.empty()) throw Error(failures.front().second);
    for (const auto& [module, error] : failures) {
      if (matters(module)) diagnostics_.warn(fmt::format("{}, so it is left out. {}", error.what(), error.remedy()));
    }
    mention_few_samples(modules_.front());
    return counts;
  }

 private:
  [[nodiscard]] std::string path_of(SampledModule module) const { return printable(profile_.modules[module.id].path); }
  /// A shell that started the program does not.
  [[nodiscard]] bool matters(SampledModule module) const { return module.samples >= modules_.front().samples / 100; }

  const Module& open(SampledModule sampled) {
    const ProfileModule& recorded = profile_.modules[sampled.id];
    const Module* module = replaced_files_.contains(recorded.path) ? nullptr : binaries_.open(recorded);
    if (module != nullptr) return *module;
    throw Error(fmt::format("{} is missing, or was rebuilt since it was recorded", path_of(sampled)),
                "Export before you rebuild, or put the recorded file under a folder and pass that as --sysroot.");
  }

  [[nodiscard]] CountedFunctions count(SampledModule sampled, const Module& module) const {
    const ModuleBranches* branches = branches_.of(profile_.modules[sampled.id]);
    return branches != nullptr ? count_from_branches(*branches, module)
                               : count_from_samples(profile_, measure_, sampled.id, module);
  }

  void add_module(SampledModule sampled, Compiler compiler, SourceProfile& counts) {
    const Module& module = open(sampled);
    if (const std::string_view flag = flag_for_other_discriminators(module); !flag.empty()) {
      throw Error(fmt::format("{} was built with {}, whose profiles regprof cannot write", path_of(sampled), flag),
                  "Build it without that flag, and record it again.");
    }
    const SourceCoverage coverage = add_source_counts(count(sampled, module), module, compiler, counts, diagnostics_);
    const std::string_view flags =
        compiler == Compiler::gcc ? "-g" : "-g -fdebug-info-for-profiling (rustc: -g -Zdebug-info-for-profiling)";
    if (coverage.described_functions == 0) {
      throw Error(fmt::format("{} lacks the debug info of its functions and lines", path_of(sampled)),
                  fmt::format("Build it with {}, keep any .dwo files, and record it again.", flags));
    }
    if (gcc_release_ == 0) gcc_release_ = coverage.gcc_release;
    if (!matters(sampled)) return;
    if (coverage.undescribed_counts > coverage.all_counts / 10) {
      diagnostics_.warn(fmt::format(
          "{} of the work in {} is left out, since functions such as {} lack debug info; build them with {}",
          format_share(coverage.undescribed_counts, coverage.all_counts), path_of(sampled),
          printable(demangle(coverage.busiest_undescribed.second->name)), flags));
    }
    if (!coverage.other_producer.empty()) {
      diagnostics_.warn(fmt::format("{} was built by {}, and another compiler can use only a part of its profile",
                                    path_of(sampled),
                                    printable(coverage.other_producer.substr(0, coverage.other_producer.find(" -")))));
    } else if (compiler == Compiler::llvm && !coverage.has_discriminators) {
      diagnostics_.notice(
          fmt::format("{} has no discriminators, so the branches within a line share one count; build it with {}",
                      path_of(sampled), flags));
    }
  }

  void mention_few_samples(SampledModule module) {
    if (module.samples >= kEnoughSamplesToOptimize || branches_.of(profile_.modules[module.id]) != nullptr) return;
    diagnostics_.notice(
        fmt::format("{} has only {}, so much of its code looks unused; record for longer, with -F 10000",
                    path_of(module), format_count(module.samples, "sample")));
  }

  const Profile& profile_;
  const BranchRecords& branches_;
  const std::set<std::string>& replaced_files_;
  RecordedBinaries binaries_;
  Diagnostics& diagnostics_;
  ProfileMeasure measure_ = measure_of_running_code(profile_, branches_);
  std::vector<SampledModule> modules_ = modules_to_optimize(profile_, measure_);
  /// That of the busiest module which GCC built.
  std::uint64_t gcc_release_ = 0;
};

}  // namespace

std::span<const ExportFormat> optimizer_formats() { return kOptimizerFormats; }

LoadOptions OptimizerProfile::load_options() {
  const auto observe = [this](const Sample& sample, const Profile&, std::uint32_t) {
    branches_.add(sample);
    const Module* leaf = sample.frames.empty() ? nullptr : sample.frames.front().module;
    if (leaf != nullptr && leaf->file_identity().number != 0 && leaf->elf() == nullptr)
      replaced_files_.insert(leaf->path());
  };
  return {.on_sample = observe};
}

void OptimizerProfile::write(const ExportFormat& format, const Profile& profile, const std::string& sysroot,
                             Diagnostics& diagnostics, Sink& out) const {
  OptimizerExport job(profile, branches_, replaced_files_, sysroot, diagnostics);
  if (format.name == kBolt.name) return job.write_for_bolt(out);
  if (format.name == kGccAfdo.name) return job.write_for_gcc(out);
  write_llvm_sample(job.counts_for(Compiler::llvm), out);
}

}  // namespace regprof
