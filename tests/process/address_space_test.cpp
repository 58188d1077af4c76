#include "model/address_space.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

#include "binary/lazy_module.h"

namespace regprof {
namespace {

/// What each address of a small space holds: a module, and an offset in it.
using Cells = std::array<std::pair<const Module*, std::uint64_t>, 400>;

std::set<const Module*> modules_in(const Cells& cells) {
  std::set<const Module*> modules;
  for (const auto& [module, offset] : cells) modules.insert(module);
  modules.erase(nullptr);
  return modules;
}

void expect_to_hold(const AddressSpace& space, const Cells& cells) {
  Cells found{};
  Cells listed{};
  for (std::uint64_t address = 0; address < cells.size(); ++address) {
    if (const Mapping* mapping = space.find({address}))
      found[address] = {mapping->module, mapping->offset_of({address}).value};
  }
  Address end;
  for (const Mapping& mapping : space.mappings()) {
    EXPECT_LE(std::exchange(end, mapping.range.end), mapping.range.start);
    for (Address address = mapping.range.start; address < end; address = address + 1)
      listed.at(address.value) = {mapping.module, mapping.offset_of(address).value};
  }
  std::set<const Module*> modules;
  for (const AddressSpace::ModuleUse& use : space.modules()) modules.insert(use.module);
  EXPECT_EQ(found, cells);
  EXPECT_EQ(listed, cells);
  EXPECT_EQ(modules, modules_in(cells));
}

TEST(AddressSpace, AndEachEarlierCopyOfItAgreeWithAPlainArray) {
  std::mt19937 random(3);
  std::vector<std::unique_ptr<Module>> modules(40);
  for (std::uint32_t id = 0; id < modules.size(); ++id) modules[id] = make_module(nullptr, id);
  std::vector<std::pair<AddressSpace, Cells>> history(1);
  for (int step = 0; step < 400; ++step) {
    auto [space, cells] = history.back();
    const Address start{random() % 300};
    const Range<Address> range{start, start + random() % (step % 16 == 0 ? 100 : 8)};
    const Module* module = random() % 4 != 0 ? modules[random() % modules.size()].get() : nullptr;
    const std::uint64_t offset = random() % 1000;
    module != nullptr ? space.map({range, {offset}, module}) : space.unmap(range);
    for (std::uint64_t index = 0; index < range.size(); ++index)
      cells.at(start.value + index) = {module, module != nullptr ? offset + index : 0};

    const auto& [before, cells_before] = history.back();
    EXPECT_TRUE(space.version() != before.version() || cells == cells_before);
    EXPECT_EQ(space.modules_version() == before.modules_version(), modules_in(cells) == modules_in(cells_before));
    history.emplace_back(space, cells);
  }
  for (const auto& [space, cells] : history) expect_to_hold(space, cells);
}

}  // namespace
}  // namespace regprof
