#pragma once

#include <deque>
#include <map>

#include "kube/model/catalog.h"

namespace berth::kube {

// Counts objects as quotas do, and tells those that a cluster has from those that are to be
// applied.
class Census {
 public:
  // Of any kind but Pod and ResourceClaim. `cost` is what it counts for besides being one of its
  // kind.
  void count(std::string_view kind, std::string_view api_version, const Name& name, bool is_applied,
             QuotaAmounts cost = {});
  // For objects that have come by a watch.
  void count_stored(const Catalog& catalog);
  // Takes all that has been counted so far for the cluster's.
  void take_as_stored();
  // Sets what each quota has counted, and adds a QuotaCharge for each object that adds to that.
  void settle(Catalog& catalog);

 private:
  struct Counted {
    Symbol kind;
    Symbol api_version;
    Name name;
    bool is_applied;
    QuotaAmounts cost;
  };
  struct Entry {
    std::optional<QuotaAmounts> stored;
    std::optional<QuotaAmounts> applied;
    // The line that counts its kind.
    Symbol line;
    std::size_t position = 0;

    // Admission charges a new claim itself, after it has given the claim its class.
    bool is_new_claim() const { return line == "count/persistentvolumeclaims" && !stored; }
  };

  void file_counted();

  // Filing takes long, and without quotas it is never needed.
  std::deque<Counted> unfiled_;
  // By the name that the object's QuotaCharge has.
  std::map<Name, Entry> entries_;
};

}  // namespace berth::kube
