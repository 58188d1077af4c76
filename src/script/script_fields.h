#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/event.h"

namespace regprof {

/// What `script -F` can name.
enum class ScriptField : std::uint8_t {
  comm,
  pid,
  tid,
  cpu,
  misc,
  time,
  period,
  event,
  trace,
  addr,
  data_src,
  weight,
  ins_lat,
  ip,
  sym,
  symoff,
  dso,
  srcline,
  iregs,
  uregs,
  brstack,
  brstacksym,
  phys_addr,
  data_page_size,
  code_page_size,
  counters,
  notes,
  labels,
  call,
};

class ScriptFields {
 public:
  constexpr ScriptFields(std::initializer_list<ScriptField> fields = {}) {
    for (const ScriptField field : fields) set(field, true);
  }

  [[nodiscard]] constexpr bool has(ScriptField field) const { return (bits_ & bit(field)) != 0; }
  constexpr void set(ScriptField field, bool is_on) { bits_ = is_on ? bits_ | bit(field) : bits_ & ~bit(field); }

 private:
  static constexpr std::uint32_t bit(ScriptField field) { return 1U << static_cast<unsigned>(field); }

  std::uint32_t bits_ = 0;
};

/// The `-F` arguments of a command line.
class FieldChoice {
 public:
  /// "comm,tid,ip" replaces the default fields, and "+uregs,-period" changes them. After a prefix such as "sw:", a list
  /// is for that type of event alone. Throws UsageError.
  void apply(std::string_view list);

  /// perf's defaults as the user changed them, less the fields that the event's samples lack.
  [[nodiscard]] ScriptFields for_event(const Event& event) const;
  /// The fields that the user named and for which `event` recorded nothing.
  [[nodiscard]] std::vector<std::string_view> missing_in(const Event& event) const;

  /// Whether a sample's own labels follow it as comments. They do with the usual fields, unless `labels` is named.
  [[nodiscard]] bool comments_labels(const Event& event) const { return comments(ScriptField::labels, event); }
  /// The same for how a timed call ended.
  [[nodiscard]] bool comments_call(const Event& event) const { return comments(ScriptField::call, event); }

  [[nodiscard]] bool names(ScriptField field) const;

  /// Every name, separated by commas.
  [[nodiscard]] static std::string all_names();

 private:
  struct Changes {
    bool replaces_defaults = false;
    ScriptFields added;
    ScriptFields removed;

    void apply(std::string_view list);
  };

  [[nodiscard]] bool comments(ScriptField field, const Event& event) const;
  [[nodiscard]] const Changes& changes_for(const Event& event) const;

  Changes for_all_;
  /// By perf_event_attr::type. These stand in place of `for_all_`.
  std::map<std::uint32_t, Changes> by_type_;
};

}  // namespace regprof
