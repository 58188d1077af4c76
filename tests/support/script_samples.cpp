#include "support/script_samples.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/text/text.h"

namespace regprof::test {
namespace {

template <class T>
T field_or_empty(const nlohmann::json& object, const char* key) {
  return object.at(key).is_null() ? T{} : object.at(key).get<T>();
}

std::string text_field(const nlohmann::json& object, const char* key) {
  return field_or_empty<std::string>(object, key);
}

std::uint64_t hex_field(const nlohmann::json& object, const char* key) {
  return object.at(key).is_null() ? 0 : parse_hex(text_field(object, key)).value();
}

ScriptRegisters registers_field(const nlohmann::json& object) {
  if (object.is_null()) return std::nullopt;
  std::map<std::string, std::uint64_t> registers;
  for (const auto& entry : object.items()) registers[entry.key()] = hex_field(object, entry.key().c_str());
  return registers;
}

ScriptSample parse_script_sample(const nlohmann::json& object) {
  ScriptSample sample{.event = text_field(object, "event"),
                      .pid = field_or_empty<std::uint32_t>(object, "pid"),
                      .tid = field_or_empty<std::uint32_t>(object, "tid"),
                      .comm = text_field(object, "comm"),
                      .time_ns = field_or_empty<std::uint64_t>(object, "time_ns"),
                      .period = field_or_empty<std::uint64_t>(object, "period"),
                      .raw_ip = hex_field(object.at("raw"), "ip"),
                      .raw_mode = text_field(object.at("raw"), "mode"),
                      .ip = hex_field(object, "ip"),
                      .mode = text_field(object, "mode"),
                      .abi = text_field(object, "abi"),
                      .intr_abi = text_field(object, "intr_abi"),
                      .user_regs = registers_field(object.at("user_regs")),
                      .intr_regs = registers_field(object.at("intr_regs")),
                      .notes = object.at("notes").get<std::vector<std::string>>(),
                      .stack_end = text_field(object, "stack_end")};
  for (const nlohmann::json& frame : object.at("frames")) {
    sample.frames.push_back({hex_field(frame, "address"), text_field(frame, "function"), text_field(frame, "module"),
                             text_field(frame, "file"), field_or_empty<unsigned>(frame, "line"),
                             text_field(frame, "mode"), text_field(frame, "via"), frame.at("inlined").get<bool>(),
                             text_field(frame, "runtime")});
  }
  sample.labels = object.value("labels", decltype(sample.labels){});
  return sample;
}

}  // namespace

bool ScriptSample::has_note(std::string_view note) const { return std::ranges::find(notes, note) != notes.end(); }

bool ScriptSample::has_function(std::string_view function) const {
  return std::ranges::find(frames, function, &ScriptFrame::function) != frames.end();
}

bool ScriptSample::is_in_exec_or_exit() const {
  return stack_end == "no-user-state" && (has_function("load_elf_binary") || has_function("do_exit"));
}

std::string ScriptSample::user_stack(std::string_view module) const {
  std::vector<std::string_view> functions;
  for (const ScriptFrame& frame : frames) {
    if (frame.mode == "user" && (module.empty() || base_name(frame.module) == module))
      functions.push_back(frame.function);
  }
  std::ranges::reverse(functions);
  return join(functions, ";");
}

std::vector<ScriptSample> script_samples(const std::string& recording, const Arguments& more) {
  Arguments arguments{"script", "--format", "jsonl", "-i", recording};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const std::string text = regprof_output(arguments);
  std::vector<ScriptSample> samples;
  for (const std::string_view line : split(text, '\n'))
    samples.push_back(parse_script_sample(nlohmann::json::parse(line)));
  return samples;
}

bool wait_for_samples(const std::string& recording, std::ptrdiff_t enough,
                      const std::function<bool(const ScriptSample&)>& test) {
  for (int attempt = 0; attempt < 300; ++attempt) {
    if (access(recording.c_str(), F_OK) == 0 && std::ranges::count_if(script_samples(recording), test) >= enough)
      return true;
    usleep(200'000);
  }
  return false;
}

double whole_share(const std::vector<ScriptSample>& samples) {
  const auto whole = std::ranges::count(samples, "root", &ScriptSample::stack_end);
  const auto possible = std::ssize(samples) - std::ranges::count_if(samples, &ScriptSample::is_in_exec_or_exit);
  return possible == 0 ? 0 : static_cast<double>(whole) / static_cast<double>(possible);
}

bool is_true_calltree_stack(const ScriptSample& sample, std::string_view module) {
  static constexpr auto kTrueStacks = std::to_array<std::string_view>(
      {"main;outer;middle;leaf_spin;", "main;outer;sort_branch;cmp_cb;leaf_spin;",
       "main;outer;signal_branch;on_usr1;leaf_spin;", "main;outer;signal_branch;on_usr2;leaf_spin;",
       "main;outer;vdso_branch;", "main;outer;syscall_branch;", "main;outer;now_ms;"});
  // The module also has start-up code and PLT stubs, and all of libc when it is static.
  const std::string whole = sample.user_stack(module);
  std::string own;
  for (const std::string_view function : split(whole, ';')) {
    const auto has_it = [&](std::string_view stack) { return std::ranges::count(split(stack, ';'), function) != 0; };
    if (std::ranges::any_of(kTrueStacks, has_it)) own.append(function).append(";");
  }
  return std::ranges::any_of(kTrueStacks, [&](std::string_view stack) {
    return sample.stack_end == "root" ? stack.starts_with(own) : stack.find(own) != std::string_view::npos;
  });
}

bool users_may_profile() {
  const std::string level = read_file("/proc/sys/kernel/perf_event_paranoid").value_or("3");
  return std::stoi(level) <= 2;
}

}  // namespace regprof::test
