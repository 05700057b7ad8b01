#include "kube/devices/gpu_mix.h"

#include <algorithm>
#include <numeric>

namespace berth::kube {
namespace {

// One of the parts of a GPU that pods ask for.
struct PricedShare {
  std::int32_t size;
  double pods;
  double price;
};

// The dearest way to fill each gap: what it is worth, and one of its shares.
struct Fillings {
  explicit Fillings(const std::vector<PricedShare>& shares) {
    for (std::int32_t gap = 1; gap <= kWholeGpu; ++gap) {
      for (std::size_t i = 0; i < shares.size(); ++i) {
        if (shares[i].size > gap) continue;
        const double value = shares[i].price + worth[gap - shares[i].size];
        if (value <= worth[gap]) continue;
        worth[gap] = value;
        last[gap] = i;
      }
    }
  }

  std::vector<double> worth = std::vector<double>(kWholeGpu + 1);
  std::vector<std::size_t> last = std::vector<std::size_t>(kWholeGpu + 1);
};

// A share that pairs with no other costs a whole GPU, and one that fills the gaps that others leave
// costs next to nothing. These prices are the dual of the linear programme that packs all shares
// into the fewest GPUs, here by multiplicative weights: each round fills one GPU as dearly as it
// can, and cheapens the shares that it has used up.
std::vector<double> worth_of_gaps(std::vector<PricedShare> shares) {
  constexpr int kRounds = 300;
  constexpr double kStep = 0.15;
  std::vector<PricedShare> averages = shares;
  for (PricedShare& each : averages) each.price = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Fillings best(shares);
    std::vector<double> used(shares.size());
    for (std::int32_t gap = kWholeGpu; best.worth[gap] > 0; gap -= shares[best.last[gap]].size) {
      const std::size_t i = best.last[gap];
      used[i] += 1 / shares[i].pods;
    }
    const double most_used = std::ranges::max(used);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      shares[i].price /= best.worth.back();
      if (round > kRounds / 2) averages[i].price += shares[i].price;
      shares[i].price *= 1 - kStep * used[i] / most_used;
    }
  }
  std::vector<double> worth = Fillings(averages).worth;
  const double whole = worth.back();
  for (double& each : worth) each *= kWholeGpu / whole;
  return worth;
}

}  // namespace

std::int64_t GpuRoom::free() const {
  return std::accumulate(left.begin(), left.end(), std::int64_t{0});
}

std::int64_t GpuRoom::slots_for(const GpuAsk& ask) const {
  if (ask.share == kWholeGpu) return std::ranges::count(left, kWholeGpu) / ask.count;
  std::int32_t slots = 0;
  for (const std::int32_t gap : left) {
    if (gap >= ask.share) slots += gap / ask.share;
  }
  return slots / ask.count;
}

std::int64_t GpuRoom::pods_of(const GpuAsk& ask) const {
  std::int64_t pods = slots_for(ask);
  if (Sum{ask.cpu} * pods > cpu) pods = cpu / ask.cpu;
  if (Sum{ask.memory} * pods > memory) pods = memory / ask.memory;
  return pods;
}

GpuRoom GpuRoom::after(const GpuAsk& ask) const {
  GpuRoom room{std::max<Amount>(cpu - ask.cpu, 0), std::max<Amount>(memory - ask.memory, 0), left,
               suits};
  std::int32_t wanted = ask.count;
  for (std::int32_t& gap : room.left) {
    if (wanted == 0 || gap < ask.share) continue;
    gap -= ask.share;
    --wanted;
  }
  return room;
}

GpuMix::GpuMix(std::vector<Shape> commonest, const std::map<std::int32_t, std::int64_t>& shares)
    : shapes_(std::move(commonest)) {
  for (const Shape& shape : shapes_) pods_ += static_cast<double>(shape.pods);
  std::vector<PricedShare> priced;
  priced.reserve(shares.size());
  for (const auto& [size, pods] : shares) {
    priced.push_back({size, static_cast<double>(pods), static_cast<double>(size)});
  }
  std::ranges::stable_sort(priced, std::greater(), &PricedShare::pods);
  priced.resize(std::min(priced.size(), kMostShapes));
  if (!priced.empty()) worth_ = worth_of_gaps(std::move(priced));
  worth_.back() = kWholeGpu;
}

// Three things waste a GPU: a gap that no share is worth, too little cpu or memory beside it, and a
// node broken up for the pods that need several.
double GpuMix::waste(const GpuRoom& room) const {
  // Against a gap's full cost. Much less lets single GPUs break up every empty node.
  constexpr double kBreakingUp = 0.04;
  const std::int64_t free = room.free();
  if (free == 0) return 0;
  const auto wholes = std::ranges::count(room.left, kWholeGpu);
  double of_gaps = 0;
  for (const std::int32_t gap : room.left) of_gaps += gap - worth_[gap];
  double of_shapes = 0;
  for (std::size_t i = 0; i < shapes_.size(); ++i) {
    const auto& [ask, pods] = shapes_[i];
    const auto weight = static_cast<double>(pods);
    if ((room.suits >> i & 1) == 0) {
      of_shapes += weight * static_cast<double>(free);
      continue;
    }
    const std::int64_t slots = room.slots_for(ask);
    const std::int64_t fitting = room.pods_of(ask);
    if (ask.count > 1 && ask.share == kWholeGpu) {
      of_shapes +=
          weight * kBreakingUp * static_cast<double>(ask.in_all() * (wholes - fitting * ask.count));
    }
    if (fitting == slots) continue;
    std::int64_t within_reach = 0;
    for (const std::int32_t gap : room.left) within_reach += gap >= ask.share ? gap : 0;
    // Lighter pods make up for a small shortage, so it counts only as it nears the whole.
    const double shortage = static_cast<double>(slots - fitting) / static_cast<double>(slots);
    const double cubed = shortage * shortage * shortage;
    of_shapes += weight * static_cast<double>(within_reach) * cubed * cubed;
  }
  return of_gaps + (shapes_.empty() ? 0 : of_shapes / pods_);
}

}  // namespace berth::kube
