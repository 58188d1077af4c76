#include "store/destination.h"

#include "store/backends/backends.h"
#include "store/clickhouse/write/store_writer.h"

namespace regprof::store {

std::unique_ptr<Destination> make_destination(HttpClient& client) {
  const Protocol protocol = client.address().protocol;
  if (protocol == Protocol::otlp) return make_otlp_destination(client);
  if (protocol == Protocol::pyroscope) return make_pyroscope_destination(client);
  return std::make_unique<StoreWriter>(client);
}

}  // namespace regprof::store
