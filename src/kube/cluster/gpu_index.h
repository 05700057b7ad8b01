#pragma once

#include <memory>

#include "kube/cluster/device_index.h"
#include "kube/devices/gpu_mix.h"

namespace berth::kube {

// The GPUs that nodes have free and that pods ask for, whether as a resource whose name ends in
// /gpu or as devices of a driver that has gpu in its name. Built when first asked for.
class GpuIndex {
 public:
  GpuIndex(const Cluster& cluster, DeviceIndex& devices);
  ~GpuIndex();

  void follow(const Change& change);

  // Of the pods that run or wait. It is learnt again once many have come or gone.
  const GpuMix& mix();
  // Its count is 0 if the pod asks for no GPU.
  GpuAsk ask_of(const Pod& pod);
  // Its bits are for the current mix.
  const GpuRoom& room_on(HostId host);
  // By how much the pod adds to the waste of each of the hosts. `costs` is by host.
  void cost_of(const GpuAsk& ask, const HostSet& hosts, std::span<double> costs);

 private:
  class State;
  State& state();

  const Cluster& cluster_;
  DeviceIndex& devices_;
  std::unique_ptr<State> state_;
};

}  // namespace berth::kube
