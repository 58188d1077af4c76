#include "store/clickhouse/read/store_summary.h"

#include <set>

#include "base/text/dates.h"
#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/labels.h"
#include "store/clickhouse/schema.h"
#include "store/summed_recording.h"

namespace regprof::store {
namespace {

constexpr std::size_t kMostShownLines = 10;

template <class Items>
auto last_few(const Items& items) {
  return std::span(items).last(std::min(items.size(), kMostShownLines));
}

void write_label(const std::string& key, const std::vector<StoredLabelValue>& values, TextPage& page) {
  const bool is_cut = values.size() == kMostListedValues;
  page.heading(fmt::format("Label {}: {}{}", key, is_cut ? "at least " : "", format_count(values.size(), "value")));
  using Kind = TextTable::Kind;
  TextTable table{{{"First seen", Kind::text}, {"Last seen", Kind::text}, {"Value", Kind::verbatim}}};
  for (const StoredLabelValue& label : std::span(values).first(std::min(values.size(), kMostShownLines))) {
    table.rows.push_back(
        {{format_date(label.first * kSecondNs), format_date(label.last * kSecondNs), label_caption(label.value)}});
  }
  page.table(table);
  if (values.size() > kMostShownLines)
    page.line(fmt::format("and {} more, which --json lists", values.size() - kMostShownLines), Ink::faint);
}

}  // namespace

StoreSummary::StoreSummary(const ServerAddress& address, const FilterSpec& filter) : url_(address.text) {
  HttpClient client(address, read_credentials());
  Database database(client);
  cluster_ = require_store(database).cluster;
  const Selection selection(database, filter);
  groups_ = list_recording_groups(database, selection);
  times_ = list_times(database, selection);
  labels_ = list_labels(database, selection);
  drops_ = list_drops(database, selection);
}

std::uint64_t StoreSummary::sum_of(std::uint64_t RecordingGroup::* field) const {
  std::uint64_t sum = 0;
  for (const RecordingGroup& group : groups_) sum += group.*field;
  return sum;
}

std::vector<std::string> StoreSummary::hosts() const {
  std::set<std::string> names;
  for (const RecordingGroup& group : groups_) names.insert(group.recording.hostname);
  return {names.begin(), names.end()};
}

std::vector<std::string> StoreSummary::events() const {
  std::set<std::string> names;
  for (const RecordingGroup& group : groups_) {
    for (const ProfileEvent& event : group.events) names.insert(event.name);
  }
  return {names.begin(), names.end()};
}

void StoreSummary::write_text(TextPage& page) const {
  page.line(fmt::format("{}: a store of schema {}{}", url_, kSchemaVersion,
                        cluster_.empty() ? "" : ", on the cluster " + cluster_),
            Ink::strong);
  page.paragraph(fmt::format("{} of {}, with {}", format_count(sum_of(&RecordingGroup::recordings), "recording"),
                             format_count(hosts().size(), "host"),
                             format_count(sum_of(&RecordingGroup::samples), "sample")));
  if (!groups_.empty()) page.paragraph("Events: " + join(events(), ", "));

  if (!times_.empty()) page.heading("Times with samples");
  if (times_.size() > kMostShownLines)
    page.line(fmt::format("{} earlier ones, which --json lists", times_.size() - kMostShownLines), Ink::faint);
  for (const Interval& time : last_few(times_)) page.line(format_date_range(time.first, time.last + 1));
  for (const auto& [key, values] : labels_) write_label(key, values, page);

  if (drops_.empty()) return;
  page.heading("Dropped from a full spool, or unreadable");
  using Kind = TextTable::Kind;
  TextTable table{{{"Recordings"}, {"Samples"}, {"Time", Kind::text}, {"Host", Kind::verbatim}}};
  for (const HostDrops& host : drops_) {
    table.rows.push_back({{format_count(host.recordings), format_count(host.samples),
                           format_date_range(host.dates.first, host.dates.last), host.host}});
  }
  page.table(table);
}

void StoreSummary::write_json(Sink& out) const {
  JsonWriter json(out);
  const auto write_dates = [&](Interval dates) {
    json.member("first_date_ns", dates.first).member("last_date_ns", dates.last);
  };
  json.begin_object()
      .member("store", url_)
      .member("schema_version", kSchemaVersion)
      .member("cluster", cluster_.empty() ? std::nullopt : std::optional<std::string_view>(cluster_))
      .member("recordings", sum_of(&RecordingGroup::recordings))
      .member("samples", sum_of(&RecordingGroup::samples));
  json.key("hosts").array(hosts());
  json.key("events").array(events());
  json.key("times").array(times_, [&](Interval time, JsonWriter&) {
    json.begin_object();
    write_dates(time);
    json.end_object();
  });
  json.key("labels").begin_object();
  for (const auto& [key, values] : labels_) {
    json.key(key).array(values, [&](const StoredLabelValue& label, JsonWriter&) {
      json.begin_object().member("value", label.value);
      write_dates({label.first * kSecondNs, label.last * kSecondNs});
      json.end_object();
    });
  }
  json.end_object();
  json.key("dropped").array(drops_, [&](const HostDrops& host, JsonWriter&) {
    json.begin_object().member("host", host.host).member("recordings", host.recordings).member("samples", host.samples);
    write_dates(host.dates);
    json.end_object();
  });
  json.end_object().end_line();
}

}  // namespace regprof::store
