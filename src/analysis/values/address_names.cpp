#include "analysis/values/address_names.h"

namespace regprof {

std::string AddressNames::name_of(Address address, const Sample& sample) {
  const AddressSpace& process = *sample.user_space;
  for (const auto& [space, mode] :
       {std::pair(&process, Mode::user), std::pair(sample.kernel_space.get(), Mode::kernel)}) {
    const Mapping* code = space->find(address);
    if (code == nullptr) continue;
    const Frame frame{address, code->module, code->offset_of(address), mode};
    const Location& location = sample.names->locate(frame, sample.owner());
    if (location.function_start && !location.chain.back().function.empty()) {
      return name_with_offset(location.chain.back().function, frame.offset - *location.function_start);
    }
  }
  return variables_.name_of(address, process);
}

}  // namespace regprof
