#include "perfdata/records/perf_abi.h"

#include <fmt/format.h>

#include <string_view>

#include "base/text/text.h"

namespace regprof {
namespace {

/// Names for consecutive numbers.
struct NameRun {
  std::uint32_t first;
  std::string_view names;
};

std::string name_in_runs(std::uint32_t number, std::initializer_list<NameRun> runs, std::string_view noun) {
  for (const NameRun& run : runs) {
    const std::vector<std::string_view> names = split(run.names, ' ');
    if (number >= run.first && number - run.first < names.size()) return std::string(names[number - run.first]);
  }
  return fmt::format("{} {}", noun, number);
}

}  // namespace

std::string record_type_name(std::uint32_t type) {
  return name_in_runs(
      type,
      {{PERF_RECORD_MMAP,
        "MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START LOST_SAMPLES SWITCH "
        "SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED"},
       {record_type::kAttr,
        "ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR "
        "THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND EVENT_UPDATE TIME_CONV FEATURE COMPRESSED FINISHED_INIT "
        "COMPRESSED2 BPF_METADATA"},
       {record_type::kSimpleperfKallsyms,
        "SIMPLEPERF_KERNEL_SYMBOL SIMPLEPERF_DSO SIMPLEPERF_SYMBOL SIMPLEPERF_SPLIT SIMPLEPERF_SPLIT_END "
        "SIMPLEPERF_EVENT_ID SIMPLEPERF_CALLCHAIN SIMPLEPERF_UNWINDING_RESULT SIMPLEPERF_TRACING_DATA "
        "SIMPLEPERF_DEBUG"}},
      "type");
}

std::string feature_name(std::uint32_t bit) {
  return name_in_runs(
      bit,
      {{feature::kTracingData,
        "tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem cmdline event_desc "
        "cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat cache sample_time "
        "mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps clock_data hybrid_topology "
        "pmu_caps"},
       {feature::kSimpleperfFiles,
        "simpleperf_file simpleperf_meta_info simpleperf_debug_unwind simpleperf_debug_unwind_file simpleperf_file2 "
        "simpleperf_etm_branch_list simpleperf_init_map"},
       {feature::kRegprof, "regprof"}},
      "feature");
}

std::string sample_field_name(std::uint32_t bit) {
  return name_in_runs(bit,
                      {{0,
                        "ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user "
                        "stack_user weight data_src identifier transaction regs_intr phys_addr aux cgroup "
                        "data_page_size code_page_size weight_struct"}},
                      "bit");
}

}  // namespace regprof
