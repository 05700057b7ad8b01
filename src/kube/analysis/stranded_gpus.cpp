#include "kube/analysis/stranded_gpus.h"

#include <algorithm>

namespace berth::kube {
namespace {

// What is free on the GPUs that none of so many pods would get.
std::int64_t untouched(GpuRoom room, const GpuAsk& ask, std::int64_t pods) {
  std::ranges::sort(room.left, std::greater());
  std::int64_t shares = pods * ask.count;
  for (std::int32_t& gap : room.left) {
    if (shares <= 0) break;
    shares -= std::exchange(gap, 0) / ask.share;
  }
  return room.free();
}

}  // namespace

StrandedGpus find_stranded_gpus(View& view, std::span<const HostId> hosts) {
  StrandedGpus result;
  GpuIndex& gpus = view.gpus();
  for (const auto& [ask, pods] : gpus.mix().shapes()) result.shapes.push_back({ask, pods});
  for (const HostId host : hosts) {
    const GpuRoom& room = gpus.room_on(host);
    if (room.left.empty()) continue;
    Sum weighted = 0;
    Sum weights = 0;
    for (std::size_t i = 0; i < result.shapes.size(); ++i) {
      StrandedGpus::Shape& shape = result.shapes[i];
      if ((room.suits >> i & 1) == 0 || shape.ask.count > std::ssize(room.left)) continue;
      const std::int64_t more = room.pods_of(shape.ask);
      const std::int64_t stranded = untouched(room, shape.ask, more);
      shape.more += more;
      shape.stranded += stranded;
      weights += Sum{shape.pods} * shape.ask.in_all();
      weighted += Sum{shape.pods} * shape.ask.in_all() * stranded;
    }
    const std::int64_t stranded = weights == 0 ? 0 : saturated(weighted / weights);
    result.by_node[view.cluster().node(host).name.str()] = stranded;
    result.total += kWholeGpu * std::ssize(room.left);
    result.free += room.free();
    result.stranded += stranded;
  }
  std::ranges::stable_sort(result.shapes, std::greater(), [](const StrandedGpus::Shape& each) {
    return each.pods * each.ask.in_all();
  });
  return result;
}

}  // namespace berth::kube
