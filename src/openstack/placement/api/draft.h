#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "openstack/placement/cloud/cloud.h"

namespace berth::placement {

// What a consumer is to hold instead of what it holds now.
struct Claim {
  // Its generation is ignored. An empty type keeps the current one, and no allocations release all.
  Consumer wanted;
  bool checks_generation = true;
  std::optional<Generation> expected;  // nullopt for a consumer that is new.
};

// A write in the making: the cloud as it would be after the changes so far. These are the rules
// that keep the books true. What breaks one throws Refusal, and the draft is then thrown away.
class Draft {
 public:
  Draft(const Cloud& cloud, Timestamp now) : cloud_(cloud), now_(now) {}

  // As it was before the draft.
  const Cloud& cloud() const { return cloud_; }
  Change finish() && { return std::move(change_); }

  void set_name(Vocabulary vocabulary, const Symbol& name, bool known);
  // Everywhere that it is used.
  void rename_resource_class(const Symbol& from, const Symbol& to);

  void add_provider(Provider provider);
  void remove_provider(HostId host);
  // The provider, to be changed. advance() also raises its generation.
  Provider& edit(HostId host);
  Provider& advance(HostId host);

  // The classes that the provider would lose with these inventories, though they are in use, as
  // Placement words it. nullopt if there are none.
  std::optional<std::string> in_use_fault(HostId host, const Inventories& inventories) const;

  // Checks the consumers' generations, and that the providers exist.
  void check_parties(std::span<const Claim> claims) const;
  // Makes all the claims or none. `unknown_class` begins the complaint about an unknown class.
  void allocate(std::span<const Claim> claims, std::string_view unknown_class);
  // Unlike a claim for nothing, this raises no provider's generation.
  void remove_consumer(const Uuid& uuid) { change_.consumers[uuid].reset(); }

 private:
  using Holding = std::pair<HostId, Symbol>;

  const Provider& provider(HostId host) const;
  void check_sizes(const Allocations& allocations) const;
  void count(const Allocations& allocations, Amount sign);

  const Cloud& cloud_;
  Timestamp now_;
  Change change_;
  std::map<Holding, Amount> growth_;
};

}  // namespace berth::placement
