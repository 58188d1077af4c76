#include "export/html/html_comparison.h"

#include "analysis/diff/diff.h"
#include "base/text/escape.h"
#include "report/diff_report.h"

namespace regprof {
namespace {

void write_page_change(const Change& change, JsonWriter& json) {
  json.begin_object()
      .member("before", change.before.weight)
      .member("after", change.after.weight)
      .member("scale", change.scale)
      .member("delta", change.delta)
      .member("margin", change.margin)
      .member("real", change.is_real)
      .member("growth", format_growth(change))
      .end_object();
}

void write_page_function_change(const FunctionChange& function, JsonWriter& json) {
  json.begin_object().member("name", printable(function.name));
  json.member("basis", name(function.basis)).member("leads", function.leads());
  write_page_change(function.net_change(), json.key("ranked"));
  write_page_change(function.self, json.key("self"));
  write_page_change(function.total, json.key("total"));
  json.end_object();
}

}  // namespace

void write_page_comparison(const Profile& baseline, const Profile& profile, JsonWriter& json) {
  const ProfileDiff diff = diff_profiles(baseline, profile, RunModel::noisy);
  json.begin_object().member("oldMeasure", diff.before.name).member("newMeasure", diff.after.name);
  write_page_change(diff.program, json.key("program"));
  json.key("functions").array(diff.functions, write_page_function_change).end_object();
}

}  // namespace regprof
