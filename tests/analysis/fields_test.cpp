#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "analysis/fields/sampled_access.h"
#include "base/text/text.h"
#include "binary/lazy_module.h"
#include "support/binaries.h"
#include "support/machine.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using fields::Charge;

struct FieldBuild {
  const char* name;
  const char* source;
  std::string compiler;
  Arguments flags;
};

std::vector<std::string> split_at(const std::string& text, const std::string& separator) {
  const std::regex pattern(separator);
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, -1), {}};
}

/// By function: what its source says that it accesses.
std::map<std::string, std::vector<std::string>> stated_accesses(const std::string& source) {
  constexpr std::string_view kMark = "// accesses: ";
  std::map<std::string, std::vector<std::string>> stated;
  std::vector<std::string> pending;
  const std::string text = read_file(source_path(source)).value();
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with(kMark)) {
      pending = split_at(std::string(line.substr(kMark.size())), ", ");
    } else if (!pending.empty() && !line.starts_with('#')) {
      const std::string_view head = line.substr(0, line.find('('));
      stated[std::string(head.substr(head.rfind(' ') + 1))] = std::exchange(pending, {});
    }
  }
  return stated;
}

class Analysed {
 public:
  explicit Analysed(const std::string& path)
      : module_(make_module(ElfFile::open(path))), fields_(fields::ModuleFields::open(*module_)) {
    const std::string symbols = output_of({"nm", "--defined-only", path});
    for (std::string_view line : lines_of(symbols)) {
      const std::uint64_t address = parse_hex(take_word(line)).value();
      take_word(line);
      addresses_[std::string(line)] = address;
    }
  }

  [[nodiscard]] const Module& module() const { return *module_; }
  [[nodiscard]] std::uint64_t address_of(const std::string& label) const { return addresses_.at(label); }
  const fields::FunctionFields& function(const std::string& name) { return *at(name).function; }
  fields::ModuleFields::Instruction at(const std::string& label) {
    return fields_->instruction_at({addresses_.at(label)}).value();
  }

 private:
  std::unique_ptr<Module> module_;
  std::unique_ptr<fields::ModuleFields> fields_;
  std::map<std::string, std::uint64_t> addresses_;
};

class FieldsOfInstructions : public testing::TestWithParam<FieldBuild> {};

TEST_P(FieldsOfInstructions, AreThoseThatTheSourceAccesses) {
  REQUIRE_X86_MACHINE();
  const FieldBuild& build = GetParam();
  const std::string compiler = build.compiler == "clang" ? clang_path() : build.compiler;
  if (build.compiler != "clang") {
    REQUIRE_PROGRAM(compiler);
  }
  const std::string source = fmt::format("tests/programs/{}", build.source);
  Arguments flags = build.flags;
  flags.emplace_back("-g");
  TempDir folder;
  if (compiler == "rustc") {
    flags.insert(flags.begin(),
                 {"rustc", "--crate-type=cdylib", "-Cprefer-dynamic", "-o", folder / "library", source_path(source)});
    output_of(flags);
  }
  Analysed program(compiler == "rustc" ? folder / "library" : compile(source, flags, compiler));
  const auto stated = stated_accesses(source);
  ASSERT_GE(stated.size(), 3U);
  for (const auto& [function, accesses] : stated) {
    // A library asks the loader for its thread-locals.
    if (function == "thread_local_counter" && std::ranges::count(flags, "-shared") != 0) continue;
    std::set<std::string> found;
    for (const fields::Access& access : program.function(function).accesses) {
      if (access.charge == Charge::field) found.emplace(access.name);
    }
    for (const std::string& access : accesses) {
      const bool is_optional = access.starts_with('?');
      std::size_t times = 0;
      for (const std::string& name : split_at(access.substr(is_optional ? 1 : 0), " or ")) times += found.erase(name);
      EXPECT_TRUE(is_optional || times != 0) << function << " lacks " << access;
    }
    EXPECT_THAT(found, testing::IsEmpty()) << function << " does not access these";
  }
}

const std::string kArmGcc = "aarch64-linux-gnu-gcc";
const std::string kArmTarget = "--target=aarch64-linux-gnu";
/// Otherwise an atomic operation is a call.
const std::string kArmAtomics = "-march=armv8.1-a";

INSTANTIATE_TEST_SUITE_P(
    , FieldsOfInstructions,
    testing::Values(FieldBuild{"GccO0", "field_shapes.c", "gcc", {"-O0"}},
                    FieldBuild{"GccO2", "field_shapes.c", "gcc", {"-O2"}},
                    FieldBuild{
                        "GccFixedAddresses", "field_shapes.c", "gcc", {"-O2", "-fno-pie", "-no-pie", "-gdwarf-4"}},
                    FieldBuild{"GccLibrary",
                               "field_shapes.c",
                               "gcc",
                               {"-O2", "-fPIC", "-shared", "-Wl,-Bsymbolic-functions", "-fno-semantic-interposition"}},
                    FieldBuild{"ClangO0", "field_shapes.c", "clang", {"-O0"}},
                    FieldBuild{"ClangO2", "field_shapes.c", "clang", {"-O2"}},
                    FieldBuild{"Arm64GccO0", "field_shapes.c", kArmGcc, {"-O0", kArmAtomics}},
                    FieldBuild{"Arm64GccO2", "field_shapes.c", kArmGcc, {"-O2", kArmAtomics}},
                    FieldBuild{"Arm64ClangO0", "field_shapes.c", "clang", {"-O0", kArmTarget, kArmAtomics}},
                    FieldBuild{"Arm64ClangO2", "field_shapes.c", "clang", {"-O2", kArmTarget, kArmAtomics}},
                    FieldBuild{"CppGccO0", "field_classes.cpp", "g++", {"-O0"}},
                    FieldBuild{"CppGccO2", "field_classes.cpp", "g++", {"-O2"}},
                    FieldBuild{"CppClangO2", "field_classes.cpp", "clang", {"-O2", "-fstandalone-debug"}},
                    FieldBuild{"RustO0", "field_structs.rs", "rustc", {}},
                    FieldBuild{"RustO2", "field_structs.rs", "rustc", {"-O"}}),
    [](const auto& build) { return build.param.name; });

class SteppingBack : public testing::TestWithParam<FieldBuild> {};

/// The compiler's own labels say where control can arrive, those that only a jump table leads to included.
TEST_P(SteppingBack, StopsAtEachLabelOfTheCompiler) {
  const FieldBuild& build = GetParam();
  const std::string compiler = build.compiler == "clang" ? clang_path() : build.compiler;
  if (build.compiler != "clang") {
    REQUIRE_PROGRAM(compiler);
  }
  Arguments flags = build.flags;
  flags.insert(flags.end(), {"-g", "-Wa,-L", "-Wl,--discard-none"});
  const std::string path = compile("tests/programs/field_shapes.c", flags, compiler);
  Analysed program(path);
  const fields::FunctionCode& code = program.function("cases").code;
  const std::string symbols = output_of({"nm", path});
  std::set<fields::OperationId> labelled{0};
  const std::regex label(R"(([0-9a-f]+) t \.L(BB\d+_)?\d+\n)");
  for (std::sregex_iterator match(symbols.begin(), symbols.end(), label); match != std::sregex_iterator(); ++match) {
    if (const auto id = code.find({parse_hex(match->str(1)).value()})) labelled.insert(*id);
  }
  ASSERT_GE(labelled.size(), 12U);
  std::size_t certain = 0;
  for (fields::OperationId id = 0; id < code.operations.size(); ++id) {
    if (code.completed_before(id)) ++certain;
    EXPECT_FALSE(labelled.contains(id) && code.completed_before(id)) << std::hex << code.operations[id].address.value;
  }
  EXPECT_GE(certain, 10U);

  const fields::FunctionCode& caller = program.function("across_calls").code;
  std::size_t calls = 0;
  for (fields::OperationId id = 0; id + 1 < caller.operations.size(); ++id) {
    if (caller.operations[id].flow != fields::Flow::call) continue;
    ++calls;
    EXPECT_EQ(caller.completed_before(id + 1), std::nullopt);
  }
  EXPECT_EQ(calls, 2U);
}

INSTANTIATE_TEST_SUITE_P(, SteppingBack,
                         testing::Values(FieldBuild{"Gcc", "", "gcc", {"-O2"}},
                                         FieldBuild{"GccFixedAddresses", "", "gcc", {"-O0", "-fno-pie", "-no-pie"}},
                                         FieldBuild{"Clang", "", "clang", {"-O2"}},
                                         FieldBuild{"Arm64Gcc", "", kArmGcc, {"-O2"}},
                                         FieldBuild{"Arm64Clang", "", "clang", {"-O2", kArmTarget}}),
                         [](const auto& build) { return build.param.name; });

/// Samples that this machine's CPU need not be able to take, in the first of two loads.
class SampledField : public testing::Test {
 protected:
  static constexpr std::uint64_t kLoadBias = 0x550000000000;

  void SetUp() override {
    const auto& function = program_.function("through_pointers");
    const auto first = std::ranges::find(function.accesses, "order.customer", &fields::Access::name);
    ASSERT_NE(first, function.accesses.end());
    const fields::Operation& load =
        function.code.operations[static_cast<std::size_t>(first - function.accesses.begin())];
    first_load = load.address;
    second_load = load.end();
    event.attr.type = PERF_TYPE_SOFTWARE;
    event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    sample.event = &event;
    sample.mode = Mode::user;
    auto space = std::make_shared<AddressSpace>();
    for (const ElfSegment& segment : program_.module().elf()->loadable_segments()) {
      const Address start{segment.address.value + kLoadBias};
      if (segment.is_code)
        space->map({{start, start + segment.in_file.size()}, segment.in_file.start, &program_.module()});
    }
    sample.user_space = space;
  }

  std::string row_at(ElfAddress address) {
    const Module& module = program_.module();
    sample.frames = {{Address{address.value + kLoadBias}, &module, module.elf()->offset_of(address).value()}};
    return std::string(finder_.find(sample).access->row());
  }

  void count_cache_misses() {
    event.name = "cache-misses";
    event.attr.type = PERF_TYPE_HARDWARE;
    event.attr.config = PERF_COUNT_HW_CACHE_MISSES;
  }

  Analysed program_{compile("tests/programs/field_shapes.c", {"-O2", "-g"})};
  fields::AccessFinder finder_;
  Event event;
  Sample sample;
  ElfAddress first_load;
  ElfAddress second_load;
};

TEST_F(SampledField, OfATimerIsThatOfTheInstructionBefore) {
  EXPECT_EQ(row_at(second_load), "order.customer");
  EXPECT_EQ(row_at(first_load), "[unknown]") << "a function's entry has no instruction before it";
}

TEST_F(SampledField, OfAnExactAddressIsThatOfItsOwnInstruction) {
  count_cache_misses();
  event.attr.precise_ip = 2;
  sample.notes.add(Note::exact_ip);
  EXPECT_EQ(row_at(first_load), "order.customer");
  EXPECT_EQ(row_at(second_load), "customer.home.street");
  // `id` is the first member of that global.
  sample.data_address = Address{program_.address_of("owner") + kLoadBias};
  EXPECT_EQ(row_at(second_load), "customer.id");
}

TEST_F(SampledField, OfAnEventThatSkidsIsUnknown) {
  count_cache_misses();
  EXPECT_EQ(row_at(second_load), "[unknown]");
}

}  // namespace
}  // namespace regprof::test
