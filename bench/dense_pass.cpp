// Times one pass over all nodes for fit, two resource scores and the best node.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>

#include "ledger/ledger.h"

namespace berth {
namespace {

constexpr std::size_t kNodes = 5000;
constexpr std::array kResources{ResourceId{0}, ResourceId{1}, ResourceId{2}};
constexpr Amount kCpu = 250;
constexpr Amount kMemory = Amount{512} << 20;

Ledger half_full() {
  constexpr std::array<Amount, 3> kCapacities{15'890, Amount{64'000} << 20, 110};
  std::mt19937_64 random(kNodes);
  Ledger ledger;
  ledger.grow(kNodes);
  for (std::size_t row = 0; row < kNodes; ++row) {
    for (const ResourceId resource : kResources) {
      const Amount capacity = kCapacities[index(resource)];
      const Amount used = std::uniform_int_distribution<Amount>(0, capacity)(random);
      ledger.set(Account::kCapacity, resource, host_at(row), capacity);
      ledger.set(Account::kUsed, resource, host_at(row), used);
      ledger.set(Account::kPadded, resource, host_at(row), used);
    }
  }
  return ledger;
}

void score_exactly(const Ledger& ledger, const Kernels& kernel, Score* scores) {
  const auto demands = [&](Account account) {
    return std::array{ledger.demand(account, kResources[0], kCpu),
                      ledger.demand(account, kResources[1], kMemory),
                      ledger.demand(account, kResources[2], 1)};
  };
  const auto used = demands(Account::kUsed);
  const auto padded = demands(Account::kPadded);
  const Rows rows{ledger.width()};
  kernel.start_scores(used, rows, scores);
  kernel.add_free_share(std::span(padded).first(2), rows, 1, scores);
  kernel.add_balance(std::span(used).first(2), rows, 1, scores);
}

void estimate(const Ledger& ledger, const Kernels& kernel, Score* scores) {
  const Blend blend{.parts = {Blend::Part{kCpu, kCpu, true}, Blend::Part{kMemory, kMemory, true}},
                    .share_weight = 1,
                    .balance_weight = 1};
  HostSet open(ledger.width());
  std::ranges::fill(open.words(), ~std::uint64_t{0});
  ledger.keep_fitting(kResources[2], 1, open);
  kernel.estimate(blend, {*ledger.gauge(kResources[0]), *ledger.gauge(kResources[1])}, open.words(),
                  scores);
}

double nanoseconds_per_node(const Ledger& ledger, const Kernels& kernel, bool estimates) {
  constexpr int kPasses = 500;
  Aligned<Score> scores(ledger.width());
  auto quickest = std::chrono::duration<double, std::nano>::max();
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto start = std::chrono::steady_clock::now();
    (estimates ? estimate : score_exactly)(ledger, kernel, scores.data());
    for (std::size_t first = 0; first < scores.size(); first += kBlock) {
      scores[first] = kernel.block_max(&scores[first], ~std::uint64_t{0});
    }
    quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - start);
  }
  return quickest.count() / kNodes;
}

}  // namespace
}  // namespace berth

int main() {
  const berth::Ledger ledger = berth::half_full();
  fmt::print(
      "| Kernels | Exact, ns a node | Estimated |\n| --- | --- | --- |\n| scalar | {:.1f} | |\n",
      berth::nanoseconds_per_node(ledger, berth::scalar_kernels(), false));
  for (const berth::Kernels& kernel : berth::vector_kernels()) {
    fmt::print("| {} | {:.1f} | {:.1f} |\n", kernel.name,
               berth::nanoseconds_per_node(ledger, kernel, false),
               berth::nanoseconds_per_node(ledger, kernel, true));
  }
}
