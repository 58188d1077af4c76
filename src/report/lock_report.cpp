#include "report/lock_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof {
namespace {

constexpr std::size_t kPartiesPerLock = 4;

void add_party_rows(std::string_view role, std::span<const LockParty> parties, std::uint64_t lock_ns,
                    std::uint64_t all_ns, TextTable& table) {
  for (const LockParty& party : parties.first(std::min(parties.size(), kPartiesPerLock))) {
    if (&party != parties.data() && party.waited_ns < lock_ns / 100) break;
    table.rows.push_back({.cells = {format_share(party.waited_ns, all_ns), format_duration(party.waited_ns),
                                    std::string(role), party.function.empty() ? "[unknown]" : party.function}});
  }
}

}  // namespace

void write_locks(std::span<const LockUse> locks, std::size_t limit, TextPage& page) {
  std::uint64_t all_ns = 0;
  for (const LockUse& lock : locks) all_ns += lock.waited_ns;
  page.heading(fmt::format("Locks: {} waited for {}", format_duration(all_ns), format_count(locks.size(), "lock")));
  TextTable table{{{"Share"}, {"Time"}, {"", TextTable::Kind::text}, {"Name", TextTable::Kind::text}}};
  for (const LockUse& lock : locks.first(std::min(locks.size(), limit))) {
    table.rows.push_back({.cells = {format_share(lock.waited_ns, all_ns), format_duration(lock.waited_ns), "lock",
                                    lock.name.empty() ? "[unknown]" : lock.name},
                          .ink = Ink::strong});
    add_party_rows("  waited in", lock.waiters, lock.waited_ns, all_ns, table);
    add_party_rows("  held by", lock.holders, lock.waited_ns, all_ns, table);
  }
  page.table(table);
  if (locks.size() > limit) {
    page.line(fmt::format("        and {} more, which --by lock --limit 0 lists", format_count(locks.size() - limit)),
              Ink::faint);
  }
}

void write_lock_parties_json(std::span<const LockUse> locks, std::string_view name, JsonWriter& json) {
  const auto lock = std::ranges::find(locks, name, &LockUse::name);
  if (lock == locks.end()) return;
  const auto write_party = [](const LockParty& party, JsonWriter& out) {
    out.begin_object().member("function", text_or_null(party.function)).member("weight", party.waited_ns).end_object();
  };
  json.key("waiters").array(lock->waiters, write_party);
  json.key("holders").array(lock->holders, write_party);
}

}  // namespace regprof
