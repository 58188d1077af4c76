#include "unwind/arch/arm32/exidx.h"

#include <algorithm>
#include <sstream>

#include "support/subprocess.h"

namespace regprof::unwind {
namespace {

/// As "r13+8 pc@-4 r4@-8": the CFA, and where each popped register is from there.
std::string shape_of(const std::optional<Step>& step) {
  if (!step) return "none";
  std::ostringstream text;
  text << 'r' << +step->cfa.source << std::showpos << step->cfa.operand << std::noshowpos;
  if (step->return_address.kind == Rule::Kind::saved) text << " pc@" << step->return_address.operand;
  for (const Rule& rule : step->rules()) text << " r" << +rule.target << '@' << rule.operand;
  return text.str();
}

std::string shape_of(std::initializer_list<std::uint8_t> opcodes) {
  return shape_of(compile_exidx_opcodes(std::as_bytes(std::span(opcodes))));
}

TEST(Exidx, OpcodesMoveAndPopAsTheAbiSays) {
  EXPECT_EQ(shape_of({0xb0, 0x3f}), "r13+0");
  EXPECT_EQ(shape_of({0x3f, 0x41}), "r13+248");
  EXPECT_EQ(shape_of({0xb2, 0x81, 0x01}), "r13+1032");
  EXPECT_EQ(shape_of({0x84, 0x81}), "r13+12 pc@-4 r4@-12 r11@-8");
  EXPECT_EQ(shape_of({0x8e, 0x00}), "r13+12 pc@-4 r13@-12 r14@-8");
  EXPECT_EQ(shape_of({0x97, 0x01, 0xa8}), "r7+16 pc@-4 r4@-8");
  EXPECT_EQ(shape_of({0xa1}), "r13+8 r4@-8 r5@-4");
  EXPECT_EQ(shape_of({0xb1, 0x09}), "r13+8 r0@-8 r3@-4");
}

TEST(Exidx, CoprocessorRegistersOnlyTakeRoom) {
  EXPECT_EQ(shape_of({0xb3, 0x12}), "r13+28");
  EXPECT_EQ(shape_of({0xb9}), "r13+20");
  EXPECT_EQ(shape_of({0xc8, 0x01, 0xc9, 0x80}), "r13+24");
  EXPECT_EQ(shape_of({0xd7}), "r13+64");
  EXPECT_EQ(shape_of({0xc1, 0xc6, 0x20, 0xc7, 0x05}), "r13+32");
  EXPECT_EQ(shape_of({0xb4, 0xb5}), "r13+4");
}

TEST(Exidx, RefusalsAndSpareOpcodesGiveNoStep) {
  EXPECT_EQ(shape_of({0x80, 0x00}), "none");
  EXPECT_EQ(shape_of({0xb1, 0x00}), "none");
  EXPECT_EQ(shape_of({0xb1, 0x10}), "none");
  for (const int op : {0x84, 0x9d, 0x9f, 0xb6, 0xca, 0xd8, 0xff}) {
    EXPECT_EQ(shape_of({static_cast<std::uint8_t>(op)}), "none") << op;
  }
}

/// How far readelf's decoding of one entry moves the virtual sp.
std::int32_t size_in_readelf(const std::string& line) {
  if (const std::size_t at = line.find("vsp = vsp "); at != std::string::npos) {
    return (line[at + 10] == '-' ? -1 : 1) * std::stoi(line.substr(at + 11));
  }
  if (const std::size_t at = line.find("pop {D"); at != std::string::npos) {
    const std::size_t last = line.rfind('D');
    return 8 * (std::stoi(line.substr(last + 1)) - std::stoi(line.substr(at + 6)) + 1);
  }
  return line.find("pop {r") == std::string::npos ? 0 : 4 * static_cast<std::int32_t>(std::ranges::count(line, 'r'));
}

TEST(Exidx, FramesOfLibcAreAsLargeAsReadelfSays) {
  REQUIRE_PROGRAM("arm-linux-gnueabihf-gcc");
  std::string path = test::output_of({"arm-linux-gnueabihf-gcc", "-print-file-name=libc.so.6"});
  path.pop_back();
  const std::unique_ptr<ElfFile> elf = ElfFile::open(path);
  const std::optional<ExidxTable> table = ExidxTable::of(*elf);
  ASSERT_TRUE(table);

  std::istringstream listing(test::output_of({"readelf", "--unwind", path}));
  std::optional<ElfAddress> function;
  std::optional<std::int32_t> size;
  std::size_t compared = 0;
  for (std::string line; std::getline(listing, line);) {
    if (line.starts_with("0x")) {
      function = {std::stoull(line, nullptr, 16)};
      EXPECT_EQ(table->find(*function).has_value(), !line.ends_with("[cantunwind]")) << line;
    } else if (line.starts_with("  0x")) {
      size = size.value_or(0) + size_in_readelf(line);
    } else if (line.empty() && size) {
      EXPECT_EQ(table->find(*function).value_or(Step{}).cfa.operand, *size) << std::hex << function->value;
      size.reset();
      ++compared;
    }
  }
  EXPECT_GT(compared, 300U);
}

}  // namespace
}  // namespace regprof::unwind
