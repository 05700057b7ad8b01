#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "openstack/placement/cloud/records.h"

namespace berth::nova {

// The providers that meet each group of a query, by its suffix.
using Mappings = std::map<std::string, std::vector<placement::Uuid>>;

// One of Placement's candidates.
struct Offer {
  placement::Allocations allocations;
  placement::Allocations room;  // What is free of each of those.
  Mappings mappings;
};

// The candidates for one server, and the room behind them, so that several can be placed at once.
class Offers {
 public:
  explicit Offers(std::size_t nodes = 0) : by_node_(nodes) {}

  void add(HostId node, Offer offer);
  // Most candidates are never looked at, so this one is read only if it is.
  void add(HostId node, std::function<Offer()> read);
  // Those of another query, which come second on each node.
  void append(Offers others);

  bool has_room(HostId node) const;
  // Null if there is no room.
  const Offer* first_that_fits(HostId node) const;
  const Offer* take(HostId node);

  // The limit, if the answer reached it, so that a node without a candidate may yet have room.
  std::optional<std::size_t> cut_at;
  // Says so, with a space in front. Otherwise empty.
  std::string caveat() const;

  // What a service had in use on the node's own provider. Empty if it did not say.
  std::function<placement::Resources(HostId)> used_on = [](HostId) {
    return placement::Resources();
  };

 private:
  struct Entry {
    std::function<Offer()> read;
    mutable std::unique_ptr<const Offer> offer;
  };

  bool fits(const Offer& offer) const;

  std::vector<std::vector<Entry>> by_node_;
  placement::Allocations taken_;
};

}  // namespace berth::nova
