#include "analysis/diff/diff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "regprof/error.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

struct SimulatedPart {
  test::MadeStack stack;
  double samples;
};

/// The parts take turns, and each one's samples fall by chance. The recorder has measured `clock_factor`.
Profile simulate_run(const std::vector<SimulatedPart>& parts, std::mt19937& random, double machine_factor = 1,
                     double clock_factor = 1) {
  constexpr int kTurns = 64;
  test::SampleMaker maker;
  maker.info.time = {.speed_probes = 1, .speed_probe_ns = static_cast<std::uint64_t>(5000 * clock_factor)};
  for (int turn = 0; turn < kTurns; ++turn) {
    for (const SimulatedPart& part : parts) {
      const test::MadeStack& stack = part.stack;
      const Sample& sample = maker.make(stack);
      for (int left = std::poisson_distribution(part.samples * machine_factor / kTurns)(random); left > 0; --left) {
        maker.builder.add(sample);
      }
    }
  }
  return maker.finish();
}

std::vector<SimulatedPart> four_parts(double samples, double factor_of_c = 1) {
  return {{{"main", "a"}, samples * 1.5},
          {{"main", "b"}, samples},
          {{"main", "c"}, samples * factor_of_c},
          {{"main", "d"}, samples / 2}};
}

std::vector<std::string> real_changes(const ProfileDiff& diff) {
  std::vector<std::string> names;
  for (const FunctionChange& function : diff.functions) {
    if (function.change().is_real) names.push_back(function.name);
  }
  return names;
}

using Names = std::vector<std::string>;

TEST(NoiseModel, RarelySeesAChangeBetweenEqualRunsOnADriftingMachine) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  int false_alarms = 0;
  constexpr int kTrials = 1000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double drift = std::exp(0.1 * normal(random));
    const auto observe = [&](double mean) {
      const std::uint64_t samples =
          std::poisson_distribution<std::uint64_t>(mean * std::exp(0.01 * normal(random)))(random);
      return Observation{{samples, samples * 1000}};
    };
    std::vector<ObservedPair> selves;
    const double hottest = 100 << trial % 9;
    for (int rank = 1; rank <= 1 + trial % 20; ++rank)
      selves.push_back({observe(hottest / rank), observe(drift * hottest / rank)});
    const NoiseModel model(selves, RunModel::noisy, selves.size(), {.scale = drift});
    false_alarms +=
        std::ranges::any_of(selves, [&](const ObservedPair& pair) { return model.judge_self(pair).is_real; });
  }
  EXPECT_LE(false_alarms, kTrials / 100);
}

TEST(Diff, FindsATenPercentSlowdownWhileTheMachineDrifts) {
  std::mt19937 random(2);
  const Profile before = simulate_run(four_parts(15'000), random);
  const ProfileDiff diff =
      diff_profiles(before, simulate_run(four_parts(15'000, 1.1), random, 0.95, 0.95), RunModel::noisy);
  EXPECT_EQ(real_changes(diff), Names{"c"});
  EXPECT_NEAR(diff.scale, 0.95, 0.02);
  EXPECT_NEAR(diff.slowdown_percent, 2.5, 0.8);
}

TEST(Diff, PutsAnEvenSlowdownDownToTheMachineOnlyIfItsClockWasSlower) {
  std::mt19937 random(3);
  const Profile before = simulate_run(four_parts(2000), random);
  const Profile slower = simulate_run(four_parts(2000), random, 1.25);
  const ProfileDiff unexplained = diff_profiles(before, slower, RunModel::noisy);
  EXPECT_NEAR(unexplained.slowdown_percent, 25, 5);
  EXPECT_EQ(unexplained.scale, 1);
  EXPECT_TRUE(unexplained.functions.front().change().is_real);
  EXPECT_EQ(real_changes(diff_profiles(before, slower, RunModel::normalized)), Names{});

  const Profile slower_clock = simulate_run(four_parts(2000), random, 1.25, 1.25);
  EXPECT_EQ(diff_profiles(before, slower_clock, RunModel::noisy).slowdown_percent, 0);
  EXPECT_NEAR(diff_profiles(before, slower_clock, RunModel::steady).slowdown_percent, 25, 5);
}

TEST(Diff, CountsASlowdownThatIsSpreadOverManySmallFunctions) {
  std::mt19937 random(6);
  std::vector<SimulatedPart> parts;
  parts.reserve(300);
  for (int part = 0; part < 300; ++part) parts.push_back({{"main", "f" + std::to_string(part)}, 20});
  const ProfileDiff diff =
      diff_profiles(simulate_run(parts, random), simulate_run(parts, random, 1.2), RunModel::noisy);
  EXPECT_NEAR(diff.slowdown_percent, 20, 6);
}

TEST(Diff, MeasuresTheNoiseOfSeveralRuns) {
  std::mt19937 random(7);
  const auto runs = [&](std::initializer_list<double> machine_factors, double factor_of_c = 1) {
    std::vector<Profile> profiles;
    for (const double factor : machine_factors)
      profiles.push_back(simulate_run(four_parts(4000, factor_of_c), random, factor));
    return profiles;
  };
  const auto gate = [](const auto& before, const auto& after) { return diff_runs(before, after, RunModel::noisy); };
  EXPECT_NEAR(gate(runs({1, 1, 1}), runs({1.1, 1.1, 1.1})).slowdown_percent, 10, 2);
  EXPECT_EQ(gate(runs({0.85, 1, 1.15}), runs({0.95, 1.1, 1.25})).slowdown_percent, 0);
  EXPECT_NEAR(gate(runs({1, 1, 1.3}), runs({1.4, 1.4, 1.4})).slowdown_percent, 27, 3);
  EXPECT_NEAR(gate(runs({1, 1, 1}), runs({1.2, 1.2, 1.8})).slowdown_percent, 40, 3);

  const ProfileDiff one_function = gate(runs({0.85, 1, 1.15}), runs({0.9, 1.05, 1.1, 0.95}, 1.2));
  EXPECT_EQ(real_changes(one_function), Names{"c"});
  EXPECT_NEAR(static_cast<double>(one_function.before.total.weight), 16e9, 0.3e9);
}

TEST(Diff, TakesTheClockOutOfRunsThatFollowIt) {
  std::mt19937 random(7);
  const auto runs = [&](std::initializer_list<double> clock_factors, double work) {
    std::vector<Profile> profiles;
    for (const double clock : clock_factors)
      profiles.push_back(simulate_run(four_parts(4000), random, work * clock, clock));
    return profiles;
  };
  const std::vector<Profile> before = runs({1, 1.1, 1.2}, 1);
  EXPECT_NEAR(diff_runs(before, runs({0.9, 1, 1.1}, 1.1), RunModel::noisy).slowdown_percent, 10, 2);
  EXPECT_EQ(diff_runs(before, runs({0.9, 1, 1.1}, 1), RunModel::noisy).slowdown_percent, 0);
}

TEST(Diff, BlamesTheCallerThatAsksMoreOfASharedCallee) {
  std::mt19937 random(4);
  const auto callers = [](double factor) {
    return std::vector<SimulatedPart>{
        {{"main", "a", "spin"}, 3000}, {{"main", "outer", "b", "spin"}, 3000 * factor}, {{"main", "c", "spin"}, 3000}};
  };
  const ProfileDiff diff =
      diff_profiles(simulate_run(callers(1), random), simulate_run(callers(1.3), random), RunModel::noisy);
  EXPECT_EQ(real_changes(diff), Names{"b"});
  EXPECT_TRUE(diff.functions.front().is_in_calls);
  EXPECT_NEAR(diff.slowdown_percent, 10, 3);
}

TEST(Diff, ANewNameIsNoSlowdown) {
  std::mt19937 random(5);
  std::vector<SimulatedPart> renamed = four_parts(2000);
  renamed[1].stack = {"main", "b2"};
  const ProfileDiff diff =
      diff_profiles(simulate_run(four_parts(2000), random), simulate_run(renamed, random), RunModel::noisy);
  EXPECT_EQ(real_changes(diff).size(), 2);
  EXPECT_LT(diff.slowdown_percent, 3);
}

/// The functions of `std` are a library's, and two steady functions of the user's run beside these parts.
ProfileDiff diff_with_library(std::vector<SimulatedPart> before, std::vector<SimulatedPart> after, unsigned seed = 8) {
  std::mt19937 random(seed);
  const auto run = [&](std::vector<SimulatedPart>& parts) {
    parts.push_back({{"main", "steady", "std::sort"}, 1500});
    parts.push_back({{"main", "mix"}, 1500});
    Profile profile = simulate_run(parts, random);
    const auto header = static_cast<FileId>(profile.files.size());
    profile.files.emplace_back("/usr/include/c++/12/algorithm");
    for (SourceLine& line : profile.lines) {
      ProfileFunction& function = profile.functions[line.function];
      if (function.name.starts_with("std::")) line.file = function.file = header;
    }
    return profile;
  };
  const Profile old_run = run(before);
  return diff_profiles(old_run, run(after), RunModel::noisy);
}

Names leading_changes(const ProfileDiff& diff) {
  Names names;
  for (const FunctionChange& function : diff.functions) {
    if (!function.change().is_real || function.is_part) break;
    names.push_back(function.name);
  }
  return names;
}

TEST(Diff, LeadsWithTheFunctionWhoseLibraryCallsChanged) {
  const ProfileDiff diff = diff_with_library(
      {{{"main", "outer", "fold", "std::map::find", "std::compare"}, 2000}, {{"main", "outer", "fold", "add"}, 900}},
      {{{"main", "outer", "fold", "std::hash"}, 600}, {{"main", "outer", "fold", "add"}, 900}});
  EXPECT_EQ(leading_changes(diff), Names{"fold"});
  EXPECT_EQ(diff.functions[0].basis, Basis::own);
  EXPECT_EQ(diff.functions[1].name, "std::compare");
  EXPECT_EQ(diff.functions[1].under, "fold");
}

TEST(Diff, LeadsWithAFunctionWhoseChangesCancelAndDoesNotCallItFaster) {
  const ProfileDiff diff =
      diff_with_library({{{"main", "fold", "std::compare"}, 1000}}, {{{"main", "fold", "std::hash"}, 1000}});
  EXPECT_EQ(diff.functions[0].name, "fold");
  EXPECT_TRUE(diff.functions[0].holds_changes);
  EXPECT_FALSE(diff.functions[0].change().is_real);
  EXPECT_TRUE(diff.functions[1].is_part && diff.functions[2].is_part);
}

TEST(Diff, LeadsWithTheCallerThatCallsTheUsersOwnFunctionMore) {
  const auto parts = [](double by_b) {
    return std::vector<SimulatedPart>{{{"main", "a", "spin"}, 2000}, {{"main", "outer", "b", "spin"}, by_b}};
  };
  const ProfileDiff diff = diff_with_library(parts(500), parts(3000));
  EXPECT_EQ(leading_changes(diff), Names{"b"});
  EXPECT_EQ(real_changes(diff), (Names{"b", "spin"}));
}

TEST(Diff, JudgesAReplacedFunctionTogetherWithItsSuccessor) {
  const ProfileDiff replaced =
      diff_with_library({{{"main", "bubble", "swap"}, 3000}, {{"main", "steady", "old_name"}, 4000}},
                        {{{"main", "quick", "split"}, 1000}, {{"main", "steady", "new_name"}, 4000}});
  EXPECT_EQ(leading_changes(replaced), Names{"bubble"});
  EXPECT_EQ(replaced.functions[0].counterpart, "quick");
  EXPECT_NEAR(replaced.functions[0].net_change().delta, -2e9, 0.3e9);

  const ProfileDiff signature =
      diff_with_library({{{"main", "take(string const&)"}, 500}},
                        {{{"main", "take(string)"}, 500}, {{"main", "take(string)", "std::copy"}, 2000}});
  EXPECT_EQ(leading_changes(signature), Names{"take(string)"});
  EXPECT_EQ(signature.functions[0].counterpart, "take(string const&)");
}

TEST(Diff, BlamesNoFunctionOfTheUsersForNoiseInItsLibraries) {
  std::vector<SimulatedPart> parts;
  for (int part = 0; part < 40; ++part) {
    parts.push_back({{"main", "f" + std::to_string(part % 4), "std::g" + std::to_string(part)}, 30});
    parts.push_back({{"main", "f" + std::to_string(part % 4), "leaf" + std::to_string(part)}, 2});
  }
  int false_alarms = 0;
  for (unsigned seed = 0; seed < 20; ++seed)
    false_alarms += real_changes(diff_with_library(parts, parts, seed)).empty() ? 0 : 1;
  EXPECT_LE(false_alarms, 1);
}

TEST(Diff, ComparesAnEventUnderEitherOfItsNames) {
  const auto run = [](const char* name) {
    test::SampleMaker maker;
    maker.next.event = &maker.add_event(name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    return maker.add({"f"}).finish();
  };
  EXPECT_EQ(diff_profiles(run("cpu-cycles"), run("cycles:u"), RunModel::noisy).functions.at(0).name, "f");
}

TEST(Diff, RefusesUnlikeUnits) {
  test::SampleMaker cycles;
  cycles.next.event = &cycles.add_event("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  EXPECT_THROW(
      std::ignore = diff_profiles(test::SampleMaker().add({"f"}).finish(), cycles.add({"f"}).finish(), RunModel::noisy),
      Error);
}

}  // namespace
}  // namespace regprof
