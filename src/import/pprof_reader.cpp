#include "import/pprof_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text/hex.h"
#include "base/text/text.h"
#include "import/pprof_message.h"
#include "import/profile_file.h"
#include "import/sample_limit.h"
#include "profile/build/profile_tables.h"
#include "profile/build/prune_profile.h"

namespace regprof {
namespace {

struct PprofUnit {
  std::string_view name;
  Unit unit;
  std::uint64_t factor;
};

constexpr auto kPprofUnits = std::to_array<PprofUnit>({{"nanoseconds", Unit::nanoseconds, 1},
                                                       {"ns", Unit::nanoseconds, 1},
                                                       {"microseconds", Unit::nanoseconds, 1000},
                                                       {"us", Unit::nanoseconds, 1000},
                                                       {"milliseconds", Unit::nanoseconds, 1'000'000},
                                                       {"ms", Unit::nanoseconds, 1'000'000},
                                                       {"seconds", Unit::nanoseconds, 1'000'000'000},
                                                       {"bytes", Unit::bytes, 1},
                                                       {"kilobytes", Unit::bytes, 1024},
                                                       {"megabytes", Unit::bytes, 1 << 20}});

PprofUnit pprof_unit_named(std::string_view name) {
  const auto found = std::ranges::find(kPprofUnits, lower_case(name), &PprofUnit::name);
  return found != kPprofUnits.end() ? *found : PprofUnit{name, Unit::events, 1};
}

std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) { return a > UINT64_MAX / b ? UINT64_MAX : a * b; }

/// Go writes its own kind of id there if the program has no GNU one.
BuildId build_id_from_hex(std::string_view hex) {
  const std::string bytes = bytes_from_hex(hex);
  return BuildId(std::as_bytes(std::span(bytes)));
}

class PprofImporter {
 public:
  explicit PprofImporter(std::string_view bytes) : message_(pprof::decode_message(bytes)) {}

  Profile read(const std::string& name, Diagnostics& diagnostics) {
    add_events();
    for (const std::string_view sample : message_.samples) add_sample(pprof::decode_sample(sample));
    if (has_bare_addresses_) {
      diagnostics.warn(fmt::format("{} has addresses without names; `pprof -proto PROGRAM FILE` adds them", name));
    }
    if (!count_column_ && !profile_.rows.empty()) {
      diagnostics.notice(fmt::format("{} does not count its samples, so their number is an estimate", name));
    }
    sum_up_rows(profile_);
    return std::move(profile_);
  }

 private:
  /// The indexes of two sample types for the same blocks, such as inuse_objects and inuse_space.
  struct HeapColumns {
    std::size_t objects = 0;
    std::size_t bytes = 0;
  };

  struct Column {
    std::size_t index = 0;
    EventId event = 0;
    std::uint64_t factor = 1;
    /// The time that one sample stands for, or zero.
    std::uint64_t period_ns = 0;
    std::optional<HeapColumns> heap;
  };

  /// regprof's own export has labels and a column that only repeat its other columns.
  [[nodiscard]] bool is_own_export() const {
    if (message_.samples.empty()) return false;
    return std::ranges::any_of(pprof::decode_sample(message_.samples.front()).labels,
                               [&](const pprof::Label& label) { return message_.text(label.key) == "stack_end"; });
  }

  void add_events() {
    constexpr std::size_t kMostColumns = 64;
    const std::vector<pprof::ValueType>& types = message_.sample_types;
    if (types.empty() || types.size() > kMostColumns) pprof::refuse_as_damaged("it needs from 1 to 64 sample types");
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index < types.size(); ++index) {
      const std::string_view type = message_.text(types[index].type);
      const bool is_count = !count_column_ && (type == "samples" || type == "sample") &&
                            pprof_unit_named(message_.text(types[index].unit)).unit == Unit::events;
      if (is_count) count_column_ = index;
      const bool is_derived = is_own_export_ && type == "wall" && types.size() > 2;
      if ((!is_count || types.size() == 1) && !is_derived) order.push_back(index);
    }
    // pprof shows the last type, unless the file names another.
    const std::string_view wanted = message_.text(message_.default_sample_type);
    auto first = std::ranges::find(order, wanted, [&](std::size_t index) { return message_.text(types[index].type); });
    if (first == order.end() && !order.empty()) first = is_own_export_ ? order.begin() : order.end() - 1;
    if (first != order.end()) std::rotate(order.begin(), first, first + 1);
    for (const std::size_t index : order) add_event(index);
  }

  void add_event(std::size_t index) {
    const std::string type(message_.text(message_.sample_types[index].type));
    PprofUnit unit = pprof_unit_named(message_.text(message_.sample_types[index].unit));
    if (index == count_column_) unit.unit = Unit::samples;
    const PprofUnit period_unit = pprof_unit_named(message_.text(message_.period_type.unit));
    // A heap's period is only the mean distance between samples, which weigh more if their blocks are large.
    const bool has_period =
        period_unit.unit == unit.unit && unit.unit != Unit::events && unit.unit != Unit::bytes && !is_own_export_;
    const std::uint64_t period = has_period ? saturating_product(message_.period, period_unit.factor) : 0;
    const bool is_waiting = unit.unit == Unit::nanoseconds && (type == "off-cpu" || type == "delay");
    const Measure measure{.name = type,
                          .unit = unit.unit,
                          .unit_name = unit.unit == Unit::events ? type : std::string(unit_info(unit.unit).name),
                          .traits = type == "off-cpu" && is_waiting
                                        ? role_info(EventRole::off_cpu).traits
                                        : MeasureTraits{.is_statistical = true, .is_waiting = is_waiting}};
    columns_.push_back({index, tables_.event_id({.name = type, .measure = measure, .period = period}), unit.factor,
                        unit.unit == Unit::nanoseconds ? period : 0, heap_columns_of(type)});
  }

  [[nodiscard]] std::optional<HeapColumns> heap_columns_of(const std::string& type) const {
    if (message_.text(message_.period_type.unit) != "bytes" || message_.period == 0) return std::nullopt;
    const auto index_of = [&](std::string_view suffix) {
      const auto& types = message_.sample_types;
      const std::string name = type.substr(0, type.rfind('_')).append(suffix);
      const auto name_of = [&](const pprof::ValueType& other) { return message_.text(other.type); };
      return static_cast<std::size_t>(std::ranges::find(types, name, name_of) - types.begin());
    };
    const HeapColumns heap{index_of("_objects"), index_of("_space")};
    return std::max(heap.objects, heap.bytes) < message_.sample_types.size() ? std::optional(heap) : std::nullopt;
  }

  /// For a file that does not count them.
  [[nodiscard]] std::uint64_t estimate_samples(const pprof::Sample& sample, const Column& column,
                                               std::uint64_t weight) const {
    if (column.period_ns != 0) return std::max<std::uint64_t>(weight / column.period_ns, 1);
    if (!column.heap || sample.values[column.heap->objects] == 0) return 1;
    // A block is sampled with the probability 1 - exp(-size / period), by which its writer has divided the values.
    const auto objects = static_cast<double>(sample.values[column.heap->objects]);
    const double size = static_cast<double>(sample.values[column.heap->bytes]) / objects;
    const double samples = objects * -std::expm1(-size / static_cast<double>(message_.period));
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(std::round(samples)), 1);
  }

  void add_sample(const pprof::Sample& sample) {
    if (sample.values.size() != message_.sample_types.size()) pprof::refuse_as_damaged("a sample lacks a value");
    if (std::ranges::any_of(sample.values, [](std::uint64_t value) { return value > INT64_MAX; })) {
      throw Error("it has negative values, as the difference of two pprof files has",
                  "Give the two files to `regprof diff` instead.");
    }
    RowKey key{.end = StackEnd::unknown};
    for (std::size_t depth = sample.locations.size(); depth-- > 0;)
      key.stack = tables_.stack_id(key.stack, frame_id(sample.locations[depth]));
    add_labels(sample, key);
    for (const Column& column : columns_) {
      const std::uint64_t weight = saturating_product(sample.values[column.index], column.factor);
      if (weight == 0) continue;
      const std::uint64_t samples =
          count_column_ ? sample.values[*count_column_] : estimate_samples(sample, column, weight);
      key.event = column.event;
      const std::uint32_t row = tables_.row_id(key);
      profile_.rows[row].amount += {limit_.admit(samples), weight};
    }
  }

  void add_labels(const pprof::Sample& sample, RowKey& key) {
    ProfileThread thread;
    std::map<std::string_view, std::string> texts;
    for (const pprof::Label& label : sample.labels) {
      const std::string_view name = message_.text(label.key);
      const bool is_id = label.text == 0 && label.number <= UINT32_MAX;
      if (name == "thread" && label.text != 0) {
        thread.comm = message_.text(label.text);
      } else if (is_id && (name == "pid" || name == "tid")) {
        (name == "pid" ? thread.pid : thread.tid) = static_cast<std::uint32_t>(label.number);
      } else if (!name.empty() && !(is_own_export_ && (name == "stack_end" || name == "note" || name == "event"))) {
        // Labels refer to their texts by number, so a small file can name a long one any number of times.
        label_bytes_ += name.size() + message_.text(label.text).size();
        if (label_bytes_ > limits::kImportedBytes)
          throw Error("its samples' labels hold more than 1 GiB of text", "Drop some with `pprof -taghide`.");
        // pprof allows a key several values.
        std::string& text = texts[name];
        if (!text.empty()) text += ',';
        text += label.text != 0 ? std::string(message_.text(label.text))
                                : std::to_string(static_cast<std::int64_t>(label.number));
      }
    }
    std::vector<Label> labels;
    labels.reserve(texts.size());
    for (const auto& [name, text] : texts) labels.push_back({name, text});
    key.labels = tables_.label_set_id(labels);
    key.thread = tables_.thread_id(0, thread.pid, thread.tid, thread.comm);
  }

  ModuleId module_id(const pprof::Mapping& mapping) {
    const std::string_view path = message_.text(mapping.path);
    if (path.empty()) return kNoModule;
    const ModuleKind kind = path.starts_with("[kernel") ? ModuleKind::kernel
                            : path == "[vdso]"          ? ModuleKind::vdso
                                                        : ModuleKind::file;
    return tables_.module_id({std::string(path), build_id_from_hex(message_.text(mapping.build_id)), kind});
  }

  /// None for a function without a name.
  std::optional<SourceLine> source_line(const pprof::Line& line, ModuleId module) {
    if (line.function == 0) return std::nullopt;
    const auto found = message_.functions.find(line.function);
    if (found == message_.functions.end()) pprof::refuse_as_damaged("a function is missing");
    const pprof::Function& function = found->second;
    const std::string_view name = message_.text(function.name != 0 ? function.name : function.system_name);
    if (name.empty()) return std::nullopt;
    const FileId file = tables_.file_id(message_.text(function.file));
    // Without a module, as in a script's profile, only the file tells two functions of one name apart.
    const std::string local_to = module == kNoModule ? profile_.files[file] : "";
    return SourceLine{tables_.function_id({std::string(name), module, file, true, "", local_to}), file,
                      line.number <= UINT32_MAX ? static_cast<std::uint32_t>(line.number) : 0};
  }

  FrameId frame_id(std::uint64_t location_id) {
    if (const auto known = frames_.find(location_id); known != frames_.end()) return known->second;
    const auto found = message_.locations.find(location_id);
    if (found == message_.locations.end()) pprof::refuse_as_damaged("a location is missing");
    const pprof::Location& location = found->second;
    ProfileFrame frame{.address = Address{location.address}, .via = Via::recorded};
    if (const auto mapping = message_.mappings.find(location.mapping); mapping != message_.mappings.end()) {
      frame.module = module_id(mapping->second);
      frame.module_offset = FileOffset{location.address - mapping->second.start + mapping->second.file_offset};
      if (profile_.modules[frame.module].kind == ModuleKind::kernel) frame.mode = Mode::kernel;
    }
    std::vector<SourceLine> chain;
    for (const pprof::Line& line : location.lines) {
      if (const std::optional<SourceLine> source = source_line(line, frame.module)) chain.push_back(*source);
    }
    if (chain.empty()) {
      has_bare_addresses_ = true;
      const std::string_view module = base_name(profile_.modules[frame.module].path);
      const std::string name = module.empty() ? fmt::format("{:#x}", location.address)
                                              : fmt::format("{}+{:#x}", module, frame.module_offset.value);
      chain.push_back({tables_.function_id({.name = name, .module = frame.module})});
    }
    return frames_[location_id] = tables_.frame_id(frame, chain);
  }

  pprof::Message message_;
  bool is_own_export_ = is_own_export();
  Profile profile_{.recordings = {{.imported_format = "pprof"}}};
  ProfileTables tables_{profile_};
  SampleLimit limit_;
  std::size_t label_bytes_ = 0;
  std::vector<Column> columns_;
  /// The sample type that counts samples.
  std::optional<std::size_t> count_column_;
  /// By a location's id.
  absl::flat_hash_map<std::uint64_t, FrameId> frames_;
  bool has_bare_addresses_ = false;
};

}  // namespace

Profile read_pprof(std::string_view bytes, const std::string& name, Diagnostics& diagnostics) {
  return PprofImporter(bytes).read(name, diagnostics);
}

}  // namespace regprof
