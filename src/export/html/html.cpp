#include "export/html/html.h"

#include <map>

#include "embedded/viewer_page.h"
#include "embedded/viewer_script.h"
#include "embedded/viewer_style.h"
#include "export/encoding.h"
#include "export/html/html_data.h"

namespace regprof {
namespace {

/// Only our own script and style run, nothing is fetched, and no string can become markup. The one policy for trusted
/// types starts the worker that tries regular expressions.
std::string content_security_policy() {
  return fmt::format(
      "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; worker-src blob:; "
      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types search-worker",
      base64(embedded::kViewerScriptDigest), base64(embedded::kViewerStyleDigest));
}

}  // namespace

void write_html(const PageContent& content, Sink& out) {
  const std::string policy = content_security_policy();
  const PageData data = page_data(content);
  const std::string json = base64(gzip(data.json));
  const std::string columns = base64(gzip(data.columns));
  const std::map<std::string_view, std::string_view> parts{{"policy", policy},
                                                           {"style", embedded::kViewerStyle},
                                                           {"script", embedded::kViewerScript},
                                                           {"data", json},
                                                           {"columns", columns}};

  std::string_view page = embedded::kViewerPage;
  for (std::size_t open = 0; (open = page.find("{{")) != std::string_view::npos;) {
    const std::size_t close = page.find("}}", open);
    out.write(page.substr(0, open));
    out.write(parts.at(page.substr(open + 2, close - open - 2)));
    page.remove_prefix(close + 2);
  }
  out.write(page);
}

}  // namespace regprof
