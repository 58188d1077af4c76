#include "capture/events/kernel_group.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "capture/events/event_choice.h"
#include "capture/events/spec/core_groups.h"
#include "perfdata/records/counter_reads.h"
#include "perfdata/records/perf_abi.h"

namespace regprof {
namespace {

/// Left for the output and for the target's binaries.
constexpr rlim_t kSpareDescriptors = 32;
/// The kernel refuses a group whose counts would take more.
constexpr std::size_t kLargestReadBytes = 16 << 10;

FileDescriptor open_with_spare_descriptors(const perf_event_attr& attr, Subject subject, int cpu, int leader) {
  FileDescriptor descriptor = open_perf_event(attr, subject, cpu, leader);
  rlimit limit{};
  if (!descriptor || getrlimit(RLIMIT_NOFILE, &limit) != 0) return descriptor;
  if (static_cast<rlim_t>(descriptor.get()) + kSpareDescriptors < limit.rlim_cur) return descriptor;
  errno = EMFILE;
  return {};
}

}  // namespace

KernelGroup::KernelGroup(std::vector<perf_event_attr> attrs, std::optional<PmuFolder> core_pmu)
    : attrs_(std::move(attrs)), core_pmu_(std::move(core_pmu)) {
  perf_event_attr& leader = attrs_.front();
  for (perf_event_attr& member : std::span(attrs_).subspan(1)) {
    leader.pinned |= member.pinned;
    leader.exclusive |= member.exclusive;
    member.pinned = member.exclusive = member.disabled = 0;
  }
  reread_cpus();
}

void KernelGroup::reread_cpus() {
  if (core_pmu_) core_pmu_cpus_ = core_pmu_->cpus();
}

KernelGroup::Opened KernelGroup::open(Subject subject, int cpu, bool inherits) const {
  if (core_pmu_ && !std::ranges::binary_search(core_pmu_cpus_, cpu))
    return {.error = ENOENT, .is_for_other_cpus = true};
  std::vector<FileDescriptor> descriptors;
  for (perf_event_attr attr : attrs_) {
    attr.inherit = inherits;
    const int leader = descriptors.empty() ? -1 : descriptors.front().get();
    FileDescriptor descriptor = open_with_spare_descriptors(attr, subject, cpu, leader);
    // Until Linux 6.6, ARM's PMUs cannot be named in a generic event. The CPU selects the right one.
    if (!descriptor && errno == ENOENT && core_pmu_ && pmu_type_in_config(attr) != 0) {
      descriptor = open_with_spare_descriptors(without_pmu_type_in_config(attr), subject, cpu, leader);
    }
    if (const int error = errno; !descriptor) {
      return {.error = error,
              .refused = descriptors.size(),
              .is_for_other_cpus = error == ENODEV || (error == ENOENT && is_hardware_event(attr))};
    }
    descriptors.push_back(std::move(descriptor));
  }
  return {.descriptors = std::move(descriptors)};
}

std::uint64_t event_id(const FileDescriptor& descriptor) {
  std::uint64_t id = 0;
  ioctl(descriptor.get(), PERF_EVENT_IOC_ID, &id);
  return id;
}

std::uint64_t lost_records(const FileDescriptor& descriptor, std::uint64_t read_format) {
  if ((read_format & PERF_FORMAT_LOST) == 0) return 0;
  std::array<std::byte, kLargestReadBytes> buffer;
  const auto size =
      static_cast<std::size_t>(std::max<ssize_t>(read(descriptor.get(), buffer.data(), buffer.size()), 0));
  const CounterReads reads(Words(Bytes(buffer).first(size), std::endian::native), read_format);
  for (std::size_t index = 0; index < reads.size(); ++index) {
    if (reads.size() == 1 || reads[index].id == event_id(descriptor)) return reads[index].lost.value_or(0);
  }
  return 0;
}

}  // namespace regprof
