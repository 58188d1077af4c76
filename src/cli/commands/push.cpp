#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "cli/commands/commands.h"
#include "cli/options/input_options.h"
#include "cli/options/label_options.h"
#include "profile/load/recording_folder.h"
#include "store/clickhouse/schema.h"
#include "store/file_pusher.h"

namespace regprof {
namespace {

class PushCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{
        "push", "Send recordings to ClickHouse, an OTLP endpoint or Pyroscope",
        "Sums each recording's stacks and sends them. A ClickHouse database is made on first use, takes no recording "
        "twice, and serves as the -i of report, diff, audit, export, view and info. Credentials come from "
        "REGPROF_STORE_USER and REGPROF_STORE_PASSWORD or REGPROF_STORE_TOKEN, or from a file of such lines that "
        "REGPROF_STORE_CREDENTIALS names. REGPROF_STORE_CA_FILE names the certificates to trust."};
    Option url{"URL", "",
               "clickhouse://HOST:PORT/DATABASE, otlp://HOST:PORT or pyroscope://HOST:PORT; add +https for TLS",
               [this](const std::string& text) { address_ = store::parse_server_address(text); }};
    url.required = true;
    spec.add({url,
              list_option("FILE", "FILE", "Recordings, folders of them, or a recorder's spool", paths_),
              new_label_option("Give every sample this label", labels_),
              text_option("--cluster", "NAME",
                          "Make this server's tables for that ClickHouse cluster; run it for each server", cluster_),
              {"--expire", "TIME", "Delete this server's recordings that are older than this, such as 30d",
               [this](const std::string& text) { expiry_ns_ = parse_date(text, date_now_ns()); }},
              flag_option("--print-schema", "Only print the SQL that makes the tables", prints_schema_)});
    spec.add(input_.lookup_options());
    spec.examples = {
        {"regprof push clickhouse://db:8123/profiles regprof.data --label service=api", "Store one recording"},
        {"regprof push clickhouse://db:8123/profiles /var/lib/regprof", "Store those of a folder that are new"},
        {"regprof push clickhouse://db:8123/profiles --expire 30d", "Keep only the last 30 days"},
        {"regprof push pyroscope://localhost:4040 regprof.data", "Send a recording to Pyroscope"}};
    return spec;
  }

  int run(Console& console) override {
    check_request();
    if (prints_schema_) {
      for (const std::string& statement : store::schema_statements(address_.path, cluster_))
        console.out.print("{};\n", statement);
      return 0;
    }
    store::HttpClient client(address_, store::read_credentials());
    store::Database database(client);
    if (!cluster_.empty()) {
      store::find_or_create_store(database, cluster_);
      console.diagnostics.notice(fmt::format("{} has its tables for the cluster {}", address_.text, cluster_));
    }
    if (!paths_.empty()) push(client, console.diagnostics);
    if (expiry_ns_) {
      const std::uint64_t limit = store::expire_recordings(database, *expiry_ns_ / store::kSecondNs);
      console.diagnostics.notice(fmt::format("{} is deleting the recordings from before {}", address_.text,
                                             format_date(limit * store::kSecondNs)));
    }
    return 0;
  }

 private:
  void check_request() const {
    const bool manages_tables = !cluster_.empty() || expiry_ns_ || prints_schema_;
    if (manages_tables && address_.protocol != store::Protocol::clickhouse)
      throw UsageError("--cluster, --expire and --print-schema are for ClickHouse", "Give a clickhouse:// address.");
    if (paths_.empty() && !manages_tables) throw UsageError("push needs FILE", "See 'regprof push --help'.");
    if (prints_schema_ && (!paths_.empty() || expiry_ns_))
      throw UsageError("--print-schema changes nothing, so it takes no FILE and no --expire", "Leave them out.");
    if (std::ranges::any_of(paths_, store::is_url))
      throw UsageError("push takes one URL, and then files", "Run it once for each server.");
  }

  void push(store::HttpClient& client, Diagnostics& diagnostics) const {
    store::FilePusher pusher(client, {input_.stream, labels_}, diagnostics);
    try {
      for (const std::string& path : paths_) {
        if (store::Spool::is_spool(path)) {
          pusher.push_spool(path);
          continue;
        }
        for (const std::string& file : expand_folders({path}, {}, diagnostics)) pusher.push_file(file);
      }
    } catch (const Error&) {
      report(pusher.counts(), diagnostics);
      throw;
    }
    report(pusher.counts(), diagnostics);
    if (const std::uint64_t failed = pusher.failed_files() + pusher.counts().dropped.recordings)
      throw Error(fmt::format("could not push {}", format_count(failed, "recording")), "See the warnings above.");
  }

  void report(const store::PushCounts& counts, Diagnostics& diagnostics) const {
    if (counts.stored.recordings != 0)
      diagnostics.notice(fmt::format("pushed {} to {}", counts.stored.text(), address_.text));
    if (counts.already_there.recordings != 0)
      diagnostics.notice(fmt::format("{} already had {}", address_.text, counts.already_there.text()));
  }

  store::ServerAddress address_;
  std::vector<std::string> paths_;
  std::map<std::string, std::string> labels_;
  std::string cluster_;
  std::optional<std::uint64_t> expiry_ns_;
  bool prints_schema_ = false;
  InputOptions input_;
};

}  // namespace

std::unique_ptr<Command> make_push_command() { return std::make_unique<PushCommand>(); }

}  // namespace regprof
