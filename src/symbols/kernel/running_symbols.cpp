#include "symbols/kernel/running_symbols.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "binary/find/running_kernel.h"

namespace regprof {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its size comes from the file.
alignas(8) constexpr unsigned char kNamingObject[] = {
#include "name_address.bpf.inc"
};

/// /proc/kallsyms marks BPF code with [bpf], but "%pS" prints it as if it were in the kernel image.
bool may_be_bpf_code(std::string_view name) {
  return name.starts_with("bpf_prog_") || name.starts_with("bpf_trampoline_") || name.starts_with("bpf_dispatcher_");
}

}  // namespace

RunningSymbols::RunningSymbols(NamePool& pool)
    : pool_(pool), text_(kernel_text_symbol().value_or(decltype(text_){})), object_(nullptr, bpf_object__close) {
  if (is_readable()) load_program();
}

void RunningSymbols::load_program() {
  libbpf_set_print(nullptr);
  object_.reset(bpf_object__open_mem(kNamingObject, sizeof kNamingObject, nullptr));
  if (!object_ || bpf_object__load(object_.get()) != 0) return object_.reset();
  const bpf_map* answer = bpf_object__find_map_by_name(object_.get(), ".bss");
  program_ = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "regprof_name"));
  answer_map_ = bpf_map__fd(answer);
  answer_bytes_ = bpf_map__value_size(answer);
}

std::optional<std::string> RunningSymbols::format_by_kernel(Address address) const {
  bpf_test_run_opts run{.sz = sizeof run, .ctx_in = &address.value, .ctx_size_in = sizeof address.value};
  if (!object_ || bpf_prog_test_run_opts(program_, &run) != 0) return std::nullopt;
  std::string answer(answer_bytes_, '\0');
  const std::uint32_t key = 0;
  // The program returns the answer's length with its NUL.
  if (run.retval - 1 >= answer.size() || bpf_map_lookup_elem(answer_map_, &key, answer.data()) != 0)
    return std::nullopt;
  answer.resize(run.retval - 1);
  return answer;
}

std::optional<Kallsyms::Function> RunningSymbols::parse_answer(std::string_view answer, Address address) {
  const std::string_view place = take_word(answer);
  const std::size_t plus = place.rfind('+');
  if (plus == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> offset = parse_hex(place.substr(plus + 1, place.rfind('/') - plus - 1));
  if (!offset) return std::nullopt;
  const std::string_view module = answer.starts_with('[') ? answer.substr(1, answer.find_first_of(" ]") - 1) : "";
  return Kallsyms::Function{address - *offset, pool_.intern(place.substr(0, plus)), pool_.intern(module)};
}

std::optional<Kallsyms::Function> RunningSymbols::find(Address address) {
  if (const Kallsyms::Function* known = image_functions_.find(address)) return *known;
  const std::optional<std::string> answer = format_by_kernel(address);
  if (!answer) return proc_kallsyms().find(address);
  std::optional<Kallsyms::Function> function = parse_answer(*answer, address);
  if (function && may_be_bpf_code(function->name)) return proc_kallsyms().find(address);
  // A module's code can be unloaded.
  if (function && function->module.empty() && !Kallsyms::is_last_resort_name(function->name)) {
    const std::uint64_t size = parse_hex(answer->substr(answer->rfind('/') + 1)).value_or(0);
    if (address - function->start < size) image_functions_.add({function->start, function->start + size}, *function);
  }
  if (!function || !Kallsyms::is_last_resort_name(function->name)) return function;

  // "%pS" prints only one of an address's aliases. If the kernel pads its functions, the padding symbol just before,
  // __pfx_NAME or __cfi_NAME, has the function's real name.
  const Address before = function->start - 1;
  const std::optional<Kallsyms::Function> padding = parse_answer(format_by_kernel(before).value_or(""), before);
  for (const std::string_view prefix : {"__pfx_", "__cfi_"}) {
    if (!padding || !padding->name.starts_with(prefix)) continue;
    function->name = padding->name.substr(prefix.size());
    return function;
  }
  return proc_kallsyms().find(address);
}

std::optional<Address> RunningSymbols::address_of(std::string_view name) {
  return name == text_.first ? Address{text_.second} : proc_kallsyms().address_of(name);
}

const Kallsyms& RunningSymbols::proc_kallsyms() {
  return proc_kallsyms_ ? *proc_kallsyms_ : proc_kallsyms_.emplace(read_file("/proc/kallsyms").value_or(""));
}

}  // namespace regprof
