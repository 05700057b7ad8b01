#pragma once

#include <map>

#include "kube/rules/rule.h"

namespace berth::kube {

// Whether the claim gets its volume only once its pod has a node. A new claim of a manifest counts
// as such too: its class will provision a volume, in a place that is not yet known.
bool awaits_node(const Claim& claim, const Catalog& catalog);

// Finds a volume for each of a pod's unbound claims, or a way to have one made.
class VolumeMatcher {
 public:
  enum class Lack : std::uint8_t { kNone, kVolume, kStorage };

  // What the claims of one storage class ask for, and what they would get it from.
  struct Use {
    Sum requested = 0;
    Sum capacity = 0;

    Score percent() const {
      return requested >= capacity ? 100 : static_cast<Score>(requested * 100 / capacity);
    }
  };
  using Uses = std::map<Symbol, Use>;

  VolumeMatcher(const Pod& pod, View& view);

  bool has_claims() const { return !wants_.empty(); }
  // Whether uses_on() may have anything to say of any node.
  bool has_sizes() const;
  // What the claims ask for, if no more than that decides what they get.
  std::optional<std::vector<ClaimSpec>> specs() const;

  // Makes the choices for one node.
  Lack match(HostId host);
  // Adds each of the hosts to the set of what match() would say that it lacks. Returns false, and
  // adds none, if the claims compete for volumes in a way that only match() can work out.
  bool match_by_sets(const HostSet& hosts, HostSet& no_volume, HostSet& no_storage);

  // After match(). If any claim has found a volume, those to be provisioned do not count.
  Uses uses_on(HostId host) const;
  // After match(). A volume that exists is marked with the claim, or else the claim with the node.
  std::vector<Reservation> reservations(HostId host) const;

 private:
  struct Want {
    const Claim* claim;
    // A volume that names the claim is the only one that it may have.
    const Volume* reserved;
    const HostSet* provisionable;
    // Null if the driver of its class reports none.
    const CapacityIndex* capacities;

    bool takes_from_stock() const { return reserved == nullptr && claim->selected_node.empty(); }
  };

  Want want_of(const Claim& claim);
  const Volume* choose(const Want& want, HostId host) const;
  bool are_nested() const;
  void keep_stocked(std::size_t position, HostSet& hosts);

  View& view_;
  // In the order in which they choose.
  std::vector<Want> wants_;
  // For each of those. Null for a volume that is to be provisioned.
  std::vector<const Volume*> chosen_;
};

}  // namespace berth::kube
