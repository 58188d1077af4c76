#include "export/encoding.h"

#include <random>

#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

/// Too random to shrink, so that gzip's output takes several blocks.
std::string noise_of_length(std::size_t length) {
  std::mt19937 random(length);
  std::string noise(length, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  return noise;
}

TEST(Encoding, SystemToolsDecodeEveryLength) {
  const TempDir folder;
  for (const std::size_t length : {0U, 1U, 2U, 3U, 4U, 200'000U}) {
    const std::string data = noise_of_length(length);
    EXPECT_EQ(output_of({"gzip", "-dc", folder.write("data.gz", gzip(data))}), data) << length;
    EXPECT_EQ(output_of({"base64", "-w0", folder.write("data", data)}), base64(data)) << length;
  }
}

}  // namespace
}  // namespace regprof::test
