#include "kube/cluster/budget_index.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "kube/cluster/budgets.h"
#include "kube/fixtures.h"

namespace berth::kube {
namespace {

DisruptionBudget any_budget(RandomCluster& maker, int serial) {
  Random& random = maker.random();
  const Pod model = maker.pod();
  DisruptionBudget budget{.name = {model.ns, Symbol(std::to_string(serial))}};
  if (random.chance(10)) return budget;
  budget.selector.emplace();
  for (const auto& [key, value] : *model.labels) {
    if (random.chance(20)) continue;
    Requirement requirement{key, random.chance(80) ? Operator::kIn : Operator::kNotIn, {value}};
    if (random.chance(20)) requirement.values.emplace(requirement.values.begin(), "other");
    budget.selector->require(std::move(requirement));
  }
  return budget;
}

TEST(BudgetIndex, FindsWhatTryingEveryBudgetFinds) {
  std::size_t found = 0;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    RandomCluster maker(seed);
    Catalog catalog;
    for (int serial = 0; serial < 20; ++serial) catalog.put(any_budget(maker, serial));
    BudgetIndex budgets(catalog);
    for (int i = 0; i < 40; ++i) {
      const Pod pod = maker.pod();
      std::vector<const DisruptionBudget*> expected;
      for (const auto& [name, budget] : catalog.all<DisruptionBudget>()) {
        if (covers(budget, pod)) expected.push_back(&budget);
      }
      ASSERT_TRUE(std::ranges::equal(budgets.of(pod), expected)) << seed;
      found += expected.size();
    }
  }
  EXPECT_GT(found, 1000U);
}

}  // namespace
}  // namespace berth::kube
