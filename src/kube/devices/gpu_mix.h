#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include <vector>

#include "base/interned.h"
#include "ledger/ids.h"

// How much of a node's free GPU is likely to go unused, in numbers alone. Parts of a GPU are in
// thousandths.

namespace berth::kube {

inline constexpr std::int32_t kWholeGpu = 1000;

// What one pod takes: `share` of each of `count` GPUs.
struct GpuAsk {
  Amount cpu = 0;
  Amount memory = 0;
  std::int32_t count = 0;
  std::int32_t share = kWholeGpu;

  std::int64_t in_all() const { return std::int64_t{count} * share; }
  BERTH_VALUE(GpuAsk, cpu, memory, count, share)
};

// What one node has free.
struct GpuRoom {
  Amount cpu = 0;
  Amount memory = 0;
  // Of each GPU, in the order in which they are given out.
  absl::InlinedVector<std::int32_t, 8> left;
  // A bit for each shape of the mix that may have this node.
  std::uint32_t suits = 0;

  std::int64_t free() const;
  // How many such pods the GPUs alone have room for, and how many the node has.
  std::int64_t slots_for(const GpuAsk& ask) const;
  std::int64_t pods_of(const GpuAsk& ask) const;
  // The pod gets the first GPUs that have room, as from the allocator.
  GpuRoom after(const GpuAsk& ask) const;

  BERTH_VALUE(GpuRoom, cpu, memory, left, suits)
};

// The pods that are likely to come, going by those that there are.
class GpuMix {
 public:
  static constexpr std::size_t kMostShapes = 32;
  struct Shape {
    GpuAsk ask;
    std::int64_t pods = 0;
  };

  GpuMix() = default;
  // `shares` has the number of all pods that ask for each part of a GPU.
  GpuMix(std::vector<Shape> commonest, const std::map<std::int32_t, std::int64_t>& shares);

  const std::vector<Shape>& shapes() const { return shapes_; }
  // Only differences between two states of one node have a meaning.
  double waste(const GpuRoom& room) const;

 private:
  std::vector<Shape> shapes_;
  double pods_ = 0;
  // For each part of a GPU, how much of a whole one it is worth to these pods.
  std::vector<double> worth_ = std::vector<double>(kWholeGpu + 1);
};

}  // namespace berth::kube
