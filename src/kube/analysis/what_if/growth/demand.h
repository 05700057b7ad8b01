#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/analysis/what_if/growth/mix.h"
#include "kube/analysis/what_if/growth/offers.h"
#include "kube/scheduler/engine.h"

namespace berth::kube::what_if {

// For each offer, whether it is among them.
using OfferSet = std::vector<bool>;

// What waiting pods need of new nodes, as sums. Pods that fare alike are one batch.
class NodeDemand {
 public:
  // `probes` has an empty node of each offer. They need to be in the books only during this call.
  NodeDemand(Engine& engine, std::span<const PodId> pods, std::span<const HostId> probes);

  std::size_t batches() const { return batches_.size(); }
  bool has(PodId id) const { return positions_.contains(id); }
  std::size_t batch_of(PodId id) const { return positions_.at(id); }
  // Those that could ever take a pod of the batch.
  const OfferSet& offers_for(std::size_t batch) const { return sets_[batches_[batch].offers]; }
  // Of each batch, the pods that could ever get a node.
  std::vector<std::int64_t> hopeful() const;
  // Whether it can matter to any pod which of a type's zones a node is in.
  bool tells_zones_apart(std::span<const Offer> offers) const;

  // What any nodes have that take so many pods of each batch, however those are packed.
  Needs least(std::span<const std::int64_t> counts) const;

  // Some pods of a batch.
  struct Want {
    std::size_t batch = 0;
    std::int64_t count = 0;
    // The offers whose probe would take the first of them now. Empty if that is not known.
    OfferSet open;
  };
  // What they are likely to need of the `available` offers: as least(), but pods that spread take
  // their domains in turn.
  Needs likely(std::span<const Want> wants, const OfferSet& available) const;
  Needs likely(std::span<const std::int64_t> counts) const;

 private:
  struct Batch {
    PodId sample{};
    std::int64_t count = 0;
    // What each takes of a node, with one of `pods`.
    Amounts asks;
    // The offers that could ever take one, as a position in `sets_`.
    std::size_t offers = 0;
    // How many the cluster's own nodes could come to take once new ones have changed the balance.
    std::int64_t room_elsewhere = 0;
    // How many an empty node of each offer takes. Only the batches that need most nodes keep this.
    std::vector<double> slots;
    // The label over whose values it must spread, unless that is the host name.
    Symbol spread_key;
    bool is_in_group = false;
  };
  // Pods that go to one set of offers.
  struct Share {
    const Batch* batch;
    double count;
    OfferSet offers;
  };

  void sort_into_batches(const Cluster& cluster, std::span<const PodId> pods);
  std::vector<double> slots_of(Engine& engine, PodId sample, std::span<const HostId> probes) const;
  double measure(Engine& engine, Batch& batch, std::span<const HostId> probes);
  void split_by_domain(const Want& want, const OfferSet& offers, std::vector<Share>& shares) const;
  Needs needs_of(std::span<const Share> shares) const;

  std::vector<Batch> batches_;
  absl::flat_hash_map<PodId, std::size_t> positions_;
  std::vector<OfferSet> sets_;
  absl::flat_hash_map<OfferSet, std::size_t> set_positions_;
  HostSet probe_set_;
  // Of each offer's probe.
  std::vector<Amounts> rooms_;
  std::vector<Labels> labels_;
};

}  // namespace berth::kube::what_if
