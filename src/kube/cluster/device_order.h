#pragma once

#include "kube/cluster/device_needs.h"
#include "kube/cluster/device_sieve.h"
#include "kube/devices/search.h"

namespace berth::kube {

// One pod's claims, ready to be tried on one node after another. It turns a node's devices into a
// problem for the search, and the solution back into allocations.
class DeviceOrder {
 public:
  DeviceOrder(DeviceNeeds needs, const Cluster& cluster, DeviceIndex& index);

  // All that it reads of a device's attributes is among these two.
  std::vector<const DeviceSelector*> selectors() const;
  std::span<const QualifiedName* const> constrained() const { return attributes_; }

  DeviceVerdict::Kind try_on(const Node& node, std::span<const PoolOffer> offers,
                             DeviceSearch& search);

  // These are about the last try. The merit is kMostRequestOptions for each first alternative that
  // is met, and one less for each place further down.
  std::uint16_t merit() const;
  std::vector<DeviceAllocation> allocations(const Node& node) const;
  // `names` has one for each claim.
  std::string error(std::span<const Name> names) const;

 private:
  // A device of the problem. Without a shelf, it stands for an invalid pool.
  struct Source {
    const PoolOffer* offer = nullptr;
    const DeviceShelf* shelf = nullptr;
    const DeviceUnit* unit = nullptr;
  };
  struct Fault {
    enum class Kind : std::uint8_t { kFeature, kPool, kSelector, kTooMany, kMisfit };

    Kind kind;
    // Position among the lines.
    std::size_t line;
    Source source;
    std::int64_t devices = 0;
  };
  // One option of one request.
  struct Line {
    std::uint32_t claim;
    std::uint32_t request;
    std::uint32_t position;
    const DeviceRequest* of;
    const DeviceOption* option;
    DeviceMatcher matcher;
    // A fault that shows before the search starts.
    std::optional<Fault> fault;
  };

  DeviceProblem::Option& posed(const Line& line) {
    return problem_.requests[line.request].options[line.position];
  }
  const Line& line_of(const DeviceSolution::Pick& pick) const;
  const Source& source_of(const DeviceSolution::Pick& pick) const;

  void start();
  void add_pool(const Node& node, const PoolOffer& offer);
  void add_shelf(const Node& node, const PoolOffer& offer, const DeviceShelf& shelf);
  std::optional<DeviceProblem::Candidate::Kind> standing(Line& line, const Node& node,
                                                         const Source& source);
  void add_device(const Source& source);
  void add_shares(const DeviceOption& option, const DeviceUnit& unit,
                  DeviceProblem::Candidate& candidate);
  std::uint32_t budget_for(const void* owner, const Symbol& name, const Quantity& left);
  std::optional<Fault> find_early_fault();
  DeviceVerdict::Kind blame(const Fault& fault);
  std::string selector_error(const Fault& fault, const Name& claim) const;

  DeviceNeeds needs_;
  const Features& features_;
  std::vector<Line> lines_;
  // By constraint of the problem.
  std::vector<const QualifiedName*> attributes_;

  DeviceProblem problem_;
  std::vector<Source> sources_;
  // By constraint, the values that its numbers stand for.
  std::vector<std::vector<const AttributeValue*>> values_;
  // By counter, or by device and capacity.
  absl::flat_hash_map<std::pair<const void*, Symbol>, std::uint32_t> budgets_;
  absl::flat_hash_map<Symbol, std::uint32_t> families_;
  DeviceSolution solution_;
  std::optional<Fault> fault_;
};

}  // namespace berth::kube
