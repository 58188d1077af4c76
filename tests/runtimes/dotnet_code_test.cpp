// The names and the x86-64 instructions are those that .NET 8 and 10 print in perf maps and with DOTNET_JitDisasm.

#include <gmock/gmock.h>

#include <filesystem>

#include "base/os/mapped_file.h"
#include "base/text/text.h"
#include "runtimes/dotnet/frame_rules.h"
#include "runtimes/dotnet/jit_methods.h"
#include "runtimes/dotnet/method_names.h"
#include "runtimes/dotnet/precompiled/ready_to_run.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::dotnet {
namespace {

using testing::ElementsAre;

TEST(DotnetNames, AreAsTheLanguageWritesThem) {
  for (const auto& [announced, expected] : std::to_array<std::pair<const char*, const char*>>({
           {"void [k] Shop.Cart::Main(string[])[OptimizedTier1OSR]", "Shop.Cart.Main"},
           {"void [k] Shop.Cart::Main(string[])", "Shop.Cart.Main"},
           {"instance void [k] Shop.Flat::.ctor()[QuickJitted]", "Shop.Flat..ctor"},
           {"int32 [k] Shop.Shelf`1+Row[System.__Canon]::Count(!0,!!0)[InstrumentedTier]", "Shop.Shelf.Row.Count"},
           {"int32[] [k] Program+<>c::<Main>b__0_0(method void *(int32))[Optimized]", "Program.<>c.<Main>b__0_0"},
           {"instance bool [k] A::System.IEquatable<(int,B[])>.Equals(class A)",
            "A.System.IEquatable<(int,B[])>.Equals"},
           {"class [System.Runtime]System.Type[] [k] Shop.Cart::Kinds()[Optimized]", "Shop.Cart.Kinds"},
           {"instance void [k] A::global::B.Run()[Optimized]", "A.global::B.Run"},
           {"int64 [Anonymously Hosted DynamicMethods Assembly] dynamicClass::Discount(int64)[Optimized]", "Discount"},
           {"void [k] dynamicClass::IL_STUB_PInvoke(int32*)[Optimized]", ""},
           {"stub<7> GenerateResolveStub<GenerateResolveStub>", ""},
           {"stub ReportStubBlock<MethodCallThunk>", ""},
       })) {
    EXPECT_EQ(method_name_in_map(announced), expected) << announced;
  }
}

TEST(DotnetJitMethods, MemoryThatChangedHandsNamesOnlyLaterSamples) {
  JitMethods methods;
  EXPECT_FALSE(methods.add({{{0x100}, {0x180}}, "First"}, 10));
  EXPECT_FALSE(methods.add({{{0x180}, {0x200}}, "Neighbour"}, 10));
  EXPECT_TRUE(methods.add({{{0x180}, {0x200}}, "Neighbour"}, 20));
  EXPECT_TRUE(methods.add({{{0x100}, {0x140}}, "Second"}, 20));
  methods.advance_to(15);
  EXPECT_TRUE(methods.has_changed_hands({0x110}));
  EXPECT_TRUE(methods.has_changed_hands({0x150}));
  EXPECT_FALSE(methods.has_changed_hands({0x180}));
  methods.advance_to(21);
  EXPECT_FALSE(methods.has_changed_hands({0x110}));
  EXPECT_EQ(methods.find({0x110})->name, "Second");
  EXPECT_EQ(methods.find({0x150}), nullptr);
}

FrameRule rule_in(Abi abi, Bytes code, std::size_t offset, bool is_return_address) {
  const std::size_t before = std::min(offset, MethodCode::kBytesAround);
  return frame_rule(abi,
                    {code.size(), offset, is_return_address, code.first(std::min(code.size(), MethodCode::kStartBytes)),
                     code.subspan(offset - before, before),
                     code.subspan(offset, std::min(code.size() - offset, MethodCode::kBytesAround))});
}

/// For each instruction, where the return address is before it runs, and after a comma the caller's frame pointer.
std::vector<std::string> slots_in(std::string_view listing, Abi abi = Abi::x86_64) {
  ByteBuffer code;
  std::vector<std::size_t> starts;
  for (const std::string_view instruction : split(listing, ' ')) {
    starts.push_back(code.size());
    for (std::size_t at = 0; at < instruction.size(); at += 2)
      code.push_back(static_cast<std::byte>(parse_hex(instruction.substr(at, 2)).value()));
  }
  std::vector<std::string> slots;
  for (const std::size_t start : starts) {
    const FrameRule rule = rule_in(abi, code, start, false);
    const std::string base = rule.base == FrameRule::Base::stack_pointer ? "sp+" : "fp+";
    std::string text = rule.base == FrameRule::Base::link_register ? "lr" : base + std::to_string(rule.return_slot);
    if (rule.frame_pointer_slot) text += "," + std::to_string(*rule.frame_pointer_slot);
    slots.push_back(text + (rule.is_on_stack_replacement ? " replaces" : ""));
  }
  return slots;
}

TEST(DotnetFrames, HaveARuleAtEachInstruction) {
  // push rbp; push r15; sub rsp, 24; vzeroupper; lea rbp, [rsp+32]; call; add rsp, 24; pop r15; pop rbp; ret
  EXPECT_THAT(slots_in("55 4157 4883ec18 c5f877 488d6c2420 e800000000 4883c418 415f 5d c3"),
              ElementsAre("sp+0", "sp+8,0", "sp+16,8", "sp+40,32", "sp+40,32", "fp+8,0", "fp+8,0", "sp+16,8", "sp+8,0",
                          "sp+0"));
  // push rax; call; add rsp, 8; ret
  EXPECT_THAT(slots_in("50 e800000000 4883c408 c3"), ElementsAre("sp+0", "sp+8", "sp+8", "sp+0"));
  // push rbp; lea r11, [rsp-0x2000]; call; mov rsp, r11; lea rbp, [rsp+0x2000]; nop
  EXPECT_THAT(slots_in("55 4c8d9c2400e0ffff e800000000 498be3 488dac2400200000 90"),
              ElementsAre("sp+0", "sp+8,0", "sp+8,0", "sp+8,0", "sp+8200,8192", "fp+8,0"));
}

TEST(DotnetFrames, AVariableInRbpIsNoFramePointer) {
  // push rbp; push rbx; sub rsp, 24; lea rbp, [rsp+8]; nop
  EXPECT_EQ(slots_in("55 53 4883ec18 488d6c2408 90").back(), "sp+40,32");
}

TEST(DotnetFrames, ATailCallIsToldFromAJumpInTheMethod) {
  // push rbp; mov rbp, rsp; a short jump back; a switch; and three tail calls
  EXPECT_THAT(slots_in("55 488bec ebfe ffe0 48ffe0 ff2500000000 e900100000"),
              ElementsAre("sp+0", "sp+8,0", "fp+8,0", "fp+8,0", "sp+0", "sp+0", "sp+0"));
}

TEST(DotnetFrames, AHandlerIsLeftAsItsMethodIs) {
  // After the method: push rbp; push rax; mov rbp, [rdi]; mov [rsp], rbp; lea rbp, [rbp+48]; nop
  EXPECT_THAT(slots_in("55 4883ec30 488d6c2430 cc 55 50 488b2f 48892c24 488d6d30 90"),
              ElementsAre("sp+0", "sp+8,0", "sp+56,48", "fp+8,0", "fp+8,0", "fp+8,0", "fp+8,0", "fp+56,48", "fp+56,48",
                          "fp+8,0"));
}

TEST(DotnetFrames, CodeThatReplacesItsOwnStandsOnThatFrame) {
  // mov rax, [rbp]; push rax; sub rsp, 64; mov [rsp+0xd8], r15; lea rbp, [rsp+64]; add rsp, 216; pop r15; pop rbp; ret
  EXPECT_THAT(
      slots_in("488b4500 50 4883ec40 4c89bc24d8000000 488d6c2440 4881c4d8000000 415f 5d c3"),
      ElementsAre("fp+8,0", "fp+8,0", "fp+8,0", "fp+8,0", "fp+8,0", "fp+8,0 replaces", "sp+16,8", "sp+8,0", "sp+0"));
}

TEST(DotnetFrames, OnArm64TheLinkRegisterServesOutsideTheFrameRecord) {
  // stp fp, lr, [sp, #-32]!; str x19, [sp, #24]; mov fp, sp; bl; ldr x19, [sp, #24]; ldp fp, lr, [sp], #32; ret; nop
  EXPECT_THAT(slots_in("fd7bbea9 f30f00f9 fd030091 00000094 f30f40f9 fd7bc2a8 c0035fd6 1f2003d5", Abi::arm64),
              ElementsAre("lr", "lr", "lr", "fp+8,0", "fp+8,0", "fp+8,0", "lr", "fp+8,0"));
}

class DotnetAssembly : public testing::Test {
 protected:
  std::string file_ = test::output_of({"python3", test::source_path("tests/programs/dotnet/make_assembly.py")});
};

TEST_F(DotnetAssembly, NamesItsPrecompiledMethods) {
  const ReadyToRunImage image = ReadyToRunImage::parse(bytes_of(file_), true).value();
  // The other assembly is played by this one.
  const auto find_other = [&](std::string_view name) { return name == "Other" ? &image.metadata() : nullptr; };
  const auto at = [&](std::uint32_t rva) {
    const auto method = image.method_at(rva, find_other);
    return method ? std::tuple(method->name, method->start, method->end) : std::tuple("none", 0U, 0U);
  };
  EXPECT_EQ(at(0x2000), std::tuple("Shop.Cart.Add", 0x2000U, 0x2030U));
  EXPECT_EQ(at(0x202f), std::tuple("Shop.Cart.Add", 0x2000U, 0x2030U));
  EXPECT_EQ(at(0x2044), std::tuple("Shop.Cart.Line.Total", 0x2040U, 0x2050U));
  EXPECT_EQ(at(0x2050), std::tuple("Shop.Cart.Add", 0x2050U, 0x2060U));
  for (const std::uint32_t outside : {0x1fffU, 0x2030U, 0x2060U}) EXPECT_EQ(std::get<0>(at(outside)), "none");
  EXPECT_EQ(image.method_at(0x2050, [](std::string_view) { return nullptr; }).value().name, "");
}

TEST_F(DotnetAssembly, ThatIsCutShortIsRefused) {
  for (std::size_t size = 0; size < file_.size(); ++size)
    EXPECT_FALSE(ReadyToRunImage::parse(bytes_of(file_).first(size), true)) << size;
}

/// How far a function's prologue lowers sp, by its UNWIND_INFO.
std::int32_t depth_by_unwind_codes(Bytes info) {
  ByteReader in(info, std::endian::little);
  in.skip(2);
  const std::size_t end = 4 + 2 * std::size_t{in.u8()};
  std::uint32_t depth = 0;
  for (in.skip(1); in.offset() < end;) {
    const unsigned code = in.u16() >> 8;
    if ((code & 15) == 0) depth += 8;
    if ((code & 15) == 1) depth += code >> 4 == 0 ? 8U * in.u16() : in.u32();
    if ((code & 15) == 2) depth += 8 + 8 * (code >> 4);
    if ((code & 15) == 11) in.skip(4);
  }
  return static_cast<std::int32_t>(depth);
}

TEST(DotnetFramework, HasNamesAndProloguesThatAgreeWithItsUnwindTables) {
  const char* root = std::getenv("REGPROF_TEST_DOTNET");
  if (root == nullptr) GTEST_SKIP() << "needs .NET: see scripts/test-runtimes";
  std::size_t methods = 0;
  std::vector<std::string> faults;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(std::string(root) + "/shared")) {
    if (entry.path().extension() != ".dll") continue;
    const MappedFile file = MappedFile::map(open_regular_file(entry.path()).get()).value();
    const std::optional<PeImage> pe = PeImage::parse(file.bytes());
    if (!pe || pe->ready_to_run_header().empty()) continue;
    const std::optional<ReadyToRunImage> image = ReadyToRunImage::parse(file.bytes(), true);
    ASSERT_TRUE(image) << entry.path();
    // The PE header lists the functions too, as its exception directory.
    constexpr std::size_t kExceptionDirectory = 24 + 112 + 3 * 8;
    const Bytes functions = pe->directory(file.bytes(), load<std::uint32_t>(&file.bytes()[0x3c]) + kExceptionDirectory);
    for (ByteReader in(functions); in.remaining() >= 12;) {
      const std::array fields{in.u32(), in.u32(), in.u32()};
      bool is_of_other_assembly = false;
      const auto method = image->method_at(fields[0], [&](std::string_view) {
        is_of_other_assembly = true;
        return nullptr;
      });
      ASSERT_TRUE(method) << entry.path();
      if (method->start != fields[0]) continue;
      ++methods;
      const Bytes code = pe->at(fields[0]).first(fields[1] - fields[0]);
      const FrameRule rule = rule_in(Abi::x86_64, code, code.size(), true);
      const std::int32_t depth =
          rule.base == FrameRule::Base::frame_pointer ? rule.frame_pointer_height + 8 : rule.return_slot;
      const bool has_handlers = method->end != fields[1];
      if (depth != depth_by_unwind_codes(pe->at(fields[2])) || (method->name.empty() && !is_of_other_assembly) ||
          (has_handlers && rule.base != FrameRule::Base::frame_pointer)) {
        faults.push_back(entry.path().filename().string() + " " + std::to_string(fields[0]) + " " + method->name);
      }
    }
  }
  EXPECT_GT(methods, 100'000U);
  EXPECT_THAT(faults, testing::IsEmpty()) << faults.size() << " of " << methods;
  std::printf("%zu methods\n", methods);
}

}  // namespace
}  // namespace regprof::dotnet
