#include "openstack/nova/supply.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/nova/placement_request.h"
#include "openstack/placement/cloud/candidates.h"
#include "openstack/placement/cloud/explanation.h"
#include "openstack/placement/cloud/names.h"

namespace berth::nova {
namespace {

using placement::Allocations;
using placement::Cloud;
using placement::Query;
using placement::Uuid;

std::set<std::string> custom_classes(const Cloud& cloud) {
  std::set<std::string> names;
  for (const HostId host : cloud.providers()) {
    for (const auto& [name, inventory] : cloud.provider(host).inventories) {
      if (placement::is_custom(name.str())) names.insert(name.str());
    }
  }
  return names;
}

// A note on the classes and traits that the query needs, and that the input gives to no host.
std::string note_unreported(const Cloud& cloud, const Query& query) {
  std::set<std::string> names;
  bool lacks_custom_class = false;
  const auto note_traits = [&](const placement::Condition<Symbol>& traits) {
    for (const std::set<Symbol>& choice : traits.required) {
      if (cloud.with_trait(*choice.begin()).empty()) names.insert(choice.begin()->str());
    }
  };
  note_traits(query.root_traits);
  for (const placement::Group& group : query.groups) {
    note_traits(group.traits);
    for (const auto& [name, amount] : group.resources) {
      if (!cloud.with_inventory(name).empty()) continue;
      names.insert(name.str());
      lacks_custom_class |= placement::is_custom(name.str());
    }
  }
  if (names.empty()) return {};
  std::string note =
      fmt::format(" The input gives no host any {}; --placement would read it from Placement.",
                  join(std::vector(names.begin(), names.end()), " or "));
  if (const std::set<std::string> others = custom_classes(cloud);
      lacks_custom_class && !others.empty()) {
    note += fmt::format(" The nodes do have {}.",
                        list_some(std::vector(others.begin(), others.end()), 5));
  }
  return note;
}

// The providers of the tree, each with a class that is wanted and that the tree is short of.
std::vector<std::pair<HostId, Symbol>> exhausted(const Cloud& cloud, const Query& query,
                                                 const Uuid& root) {
  std::vector<std::pair<HostId, Symbol>> found;
  for (const HostId host : cloud.tree(*cloud.find(root))) {
    for (const placement::Group& group : query.groups) {
      for (const auto& [name, amount] : group.resources) {
        if (cloud.used(host, name) > 0 && cloud.free(host, name) < amount) {
          found.emplace_back(host, name);
        }
      }
    }
  }
  return found;
}

// The cloud holds just that node's tree.
std::string shortage_on(const Cloud& cloud, const Query& query, const Uuid& root) {
  const HostId host = *cloud.find(root);
  if (cloud.with_trait(disabled_trait()).contains(host)) return "Its compute service is disabled.";
  const std::vector<std::pair<HostId, Symbol>> short_of = exhausted(cloud, query, root);
  if (short_of.empty() || cloud.tree(host).size() > 1) return explain(cloud, query).message;
  std::vector<std::string> facts;
  for (const auto& [provider, name] : short_of) {
    const Amount used = cloud.used(provider, name);
    facts.push_back(
        fmt::format("{} of {} {}", used, used + cloud.free(provider, name), name.str()));
  }
  return fmt::format("It has {} in use.", join(facts, " and "));
}

class HostSupply final : public Supply {
 public:
  explicit HostSupply(const Scenario& scenario) : scenario_(scenario) {}

  Offers offers(const Query& query, std::optional<HostId> only) override {
    const Cloud cloud = build(only);
    placement::Budget budget;
    const Query asked = bounded(query, scenario_.hosts.size());
    const placement::Candidates candidates(cloud, asked, {.max_candidates = *asked.limit}, budget);
    Offers offers(scenario_.hosts.size());
    if (candidates.size() == asked.limit) offers.cut_at = asked.limit;
    std::vector<placement::Grant> grants;
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      candidates.list_grants(candidate, grants);
      const HostId node = nodes_.at(cloud.provider(cloud.root(grants.front().provider)).uuid);
      Offer offer;
      for (const auto& [host, name, amount] : grants) {
        offer.allocations[cloud.provider(host).uuid][*name] = amount;
        offer.room[cloud.provider(host).uuid][*name] = cloud.free(host, *name);
      }
      offers.add(node, std::move(offer));
    }
    return offers;
  }

  Shortage shortage(const Query& query, std::optional<HostId> only) override {
    const Cloud cloud = build(only);
    if (!only) return {explain(cloud, query).message + note_unreported(cloud, query)};
    const Host& host = scenario_.host(*only);
    const Uuid root = Uuid::derived_from(host.hypervisor_hostname);
    return {shortage_on(cloud, query, root),
            exhausted(cloud, query, root).empty() ? std::vector<std::string>() : host.instances};
  }

 private:
  // As nova-compute would report them. An inventory in the input wins.
  Stock stock_of(HostId node) const {
    const Host& host = scenario_.host(node);
    Stock stock = scenario_.stocks[index(node)];
    const auto report = [&](const Symbol& name, Amount total, double ratio, Amount used) {
      if (total > 0) {
        stock.inventories.try_emplace(name, placement::Inventory{total, 0, 1, total, 1, ratio});
      }
      if (used > 0) stock.used.try_emplace(name, used);
    };
    report(Symbol("VCPU"), host.vcpus_total, host.cpu_allocation_ratio, host.vcpus_used);
    report(Symbol("MEMORY_MB"), host.total_usable_ram_mb, host.ram_allocation_ratio,
           host.total_usable_ram_mb - host.free_ram_mb);
    report(Symbol("DISK_GB"), host.total_usable_disk_gb, host.disk_allocation_ratio,
           (host.total_usable_disk_gb * kMbPerGb - host.free_disk_mb + kMbPerGb - 1) / kMbPerGb);
    if (host.service.disabled) stock.traits.insert(disabled_trait());
    stock.traits.erase(placement::sharing_trait());
    return stock;
  }

  // One consumer of the provider's own name stands for all that use it.
  static Uuid plant(placement::Change& change, const Stock& stock, const std::string& name,
                    std::optional<Uuid> parent) {
    const Uuid uuid = Uuid::derived_from(name);
    change.providers[uuid] = {
        uuid, name, parent, {}, {}, stock.inventories, stock.traits, stock.aggregates};
    if (!stock.used.empty()) {
      change.consumers[uuid] = {.uuid = uuid, .allocations = {{uuid, stock.used}}};
    }
    for (std::size_t child = 0; child < stock.children.size(); ++child) {
      plant(change, stock.children[child], fmt::format("{} child {}", name, child + 1), uuid);
    }
    return uuid;
  }

  Cloud build(std::optional<HostId> only) {
    placement::Change change;
    for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
      const HostId node = host_at(row);
      if (only.value_or(node) != node) continue;
      nodes_[plant(change, stock_of(node), scenario_.host(node).hypervisor_hostname, {})] = node;
    }
    Cloud cloud;
    cloud.apply(change);
    return cloud;
  }

  const Scenario& scenario_;
  std::map<Uuid, HostId> nodes_;
};

}  // namespace

Shortage shortage_in_tree(const Cloud& cloud, const Query& query, const Uuid& root) {
  std::set<std::string> holders;
  for (const auto& [host, name] : exhausted(cloud, query, root)) {
    for (const Uuid& holder : cloud.holders(host)) {
      const Allocations& held = cloud.consumer(holder)->allocations;
      if (held.at(cloud.provider(host).uuid).contains(name)) holders.emplace(holder.str());
    }
  }
  return {shortage_on(cloud, query, root), {holders.begin(), holders.end()}};
}

Query bounded(Query query, std::size_t nodes) {
  constexpr std::size_t kEnough = 20'000;
  query.limit = std::min(query.limit.value_or(SIZE_MAX), std::max(kEnough, 2 * nodes));
  return query;
}

std::unique_ptr<Supply> supply_from_hosts(const Scenario& scenario) {
  return std::make_unique<HostSupply>(scenario);
}

}  // namespace berth::nova
