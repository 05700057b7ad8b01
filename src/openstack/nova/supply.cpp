#include "openstack/nova/supply.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/nova/placement_request.h"
#include "openstack/placement/client/download.h"
#include "openstack/placement/cloud/candidates.h"
#include "openstack/placement/cloud/explanation.h"
#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

using placement::Allocations;
using placement::Cloud;
using placement::Query;
using placement::Uuid;

// As in Nova, the unsuffixed group is enough, and leaves the others free to use sharing providers.
Query within(Query query, const Uuid& root) {
  for (placement::Group& group : query.groups) {
    group.in_tree = root;
    if (group.suffix.empty()) break;
  }
  return query;
}

// Many like devices give more candidates than anyone could list. berth's search lets the trees take
// turns, so this limit leaves each node some.
Query bounded(Query query, std::size_t nodes) {
  constexpr std::size_t kEnough = 20'000;
  query.limit = std::min(query.limit.value_or(SIZE_MAX), std::max(kEnough, 2 * nodes));
  return query;
}

// Nothing is known of a class that the input gives to no host at all.
std::string note_unreported(const Cloud& cloud, const Query& query) {
  std::set<std::string> names;
  for (const placement::Group& group : query.groups) {
    for (const auto& [name, amount] : group.resources) {
      if (cloud.with_inventory(name).empty()) names.insert(name.str());
    }
  }
  if (names.empty()) return {};
  return fmt::format(" The input gives no host any {}; --placement would read it from Placement.",
                     join(std::vector(names.begin(), names.end()), " or "));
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
    Offers offers;
    if (candidates.size() == asked.limit) offers.cut_at = asked.limit;
    offers.by_node.resize(scenario_.hosts.size());
    std::vector<placement::Grant> grants;
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      candidates.list_grants(candidate, grants);
      const HostId node = nodes_.at(cloud.provider(cloud.root(grants.front().provider)).uuid);
      Allocations& allocations = offers.by_node[index(node)].emplace_back();
      for (const auto& [host, name, amount] : grants) {
        allocations[cloud.provider(host).uuid][*name] = amount;
        offers.free[cloud.provider(host).uuid][*name] = cloud.free(host, *name);
      }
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
    change.providers[uuid] = {uuid, name, parent, {}, {}, stock.inventories, stock.traits};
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

class ServiceSupply final : public Supply {
 public:
  ServiceSupply(placement::Client& client, Scenario& scenario)
      : client_(client), scenario_(scenario) {
    locate(unlocated_servers(scenario));
  }

  Offers offers(const Query& query, std::optional<HostId> only) override {
    Offers offers;
    offers.by_node.resize(scenario_.hosts.size());
    const std::map<Uuid, HostId> nodes = find_providers(only);
    if (nodes.empty()) return offers;
    const auto ask = [&](const Query& asked) {
      const std::string path = "/allocation_candidates?" + http::format_query(to_parameters(asked));
      client_.get(path, [&](Value answer) {
        read_offers(answer, nodes, offers);
        if (answer["allocation_requests"].size() == asked.limit) offers.cut_at = asked.limit;
      });
    };
    const Query whole = only ? within(query, nodes.begin()->first) : query;
    try {
      ask(whole);
    } catch (const placement::Refused& refused) {
      // Only berth refuses a long answer. The real service's limit would hide nodes.
      if (refused.code != "placement.query.bad_value") throw;
      ask(bounded(whole, nodes.size()));
    }
    return offers;
  }

  Shortage shortage(const Query& query, std::optional<HostId> only) override {
    const std::map<Uuid, HostId> nodes = find_providers(only);
    if (nodes.empty()) {
      return {fmt::format("{} has no provider named as {}.", client_.name(),
                          only ? "it is" : "any host is")};
    }
    if (!only) {
      // The real service has no such route.
      Shortage found{fmt::format("The query was {}.", describe(query))};
      client_.find("/berth/explain?" + http::format_query(to_parameters(query)),
                   [&](Value answer) { found.message = answer["message"].string(); });
      return found;
    }
    const Uuid root = nodes.begin()->first;
    Cloud cloud;
    cloud.apply(download_providers(client_, fmt::format("in_tree={}", root.str())));
    if (!cloud.find(root)) return {"Its provider has just been deleted."};
    std::set<std::string> holders;
    for (const auto& [host, name] : exhausted(cloud, query, root)) {
      for (const Uuid& holder : cloud.holders(host)) {
        const Allocations& held = cloud.consumer(holder)->allocations;
        if (held.at(cloud.provider(host).uuid).contains(name)) holders.emplace(holder.str());
      }
    }
    return {shortage_on(cloud, query, root), {holders.begin(), holders.end()}};
  }

 private:
  // What the `openstack` client prints of a hypervisor does not list its servers.
  void locate(const std::vector<std::string>& servers) {
    if (servers.empty()) return;
    const std::map<Uuid, HostId> nodes = find_providers({});
    ServerGroup& group = scenario_.request.group;
    for (const std::string& server : servers) {
      const std::optional<Uuid> uuid = Uuid::parse(server);
      if (!uuid) continue;
      client_.get(fmt::format("/allocations/{}", uuid->str()), [&](Value answer) {
        for (const auto& held : placement::read_allocations(answer["allocations"])) {
          const auto node = nodes.find(held.first);
          if (node == nodes.end()) continue;
          Host& host = scenario_.hosts[index(node->second)];
          host.instances.push_back(server);
          if (group.members.contains(server)) group.hosts.insert(host.host);
        }
      });
    }
  }

  std::map<Uuid, HostId> find_providers(std::optional<HostId> only) {
    std::map<std::string_view, HostId> by_name;
    for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
      by_name[scenario_.hosts[row].hypervisor_hostname] = host_at(row);
    }
    const std::string filter =
        only ? http::format_query({{"name", scenario_.host(*only).hypervisor_hostname}}) : "";
    std::map<Uuid, HostId> nodes;
    for (const placement::Provider& provider : list_providers(client_, filter)) {
      const auto node = by_name.find(provider.name);
      if (node != by_name.end() && !provider.parent) nodes[provider.uuid] = node->second;
    }
    return nodes;
  }

  void read_offers(Value answer, const std::map<Uuid, HostId>& roots, Offers& offers) {
    std::map<Uuid, HostId> nodes;  // For each provider of a host's tree, but those that share.
    for (const auto& [key, summary] : answer.require("provider_summaries").members()) {
      const Uuid uuid = placement::read_uuid(key, summary);
      for (const auto& [name, amounts] : summary["resources"].members()) {
        const double free = amounts["capacity"].real() - amounts["used"].real();
        offers.free[uuid][Symbol(name)] = static_cast<Amount>(std::clamp(free, 0.0, 0x1p62));
      }
      const auto root = roots.find(placement::read_uuid(summary["root_provider_uuid"]));
      if (root == roots.end()) continue;
      if (!placement::read_names(summary["traits"]).contains(placement::sharing_trait())) {
        nodes[uuid] = root->second;
      }
      if (root->first == uuid) {
        lend_numbers(scenario_.hosts[index(root->second)], summary["resources"]);
      }
    }
    for (const Value candidate : answer.require("allocation_requests").items()) {
      const Allocations allocations = placement::read_allocations(candidate["allocations"]);
      for (const auto& [uuid, resources] : allocations) {
        const auto node = nodes.find(uuid);
        if (node == nodes.end()) continue;
        // The input may know of a disabled service before Placement does.
        if (!scenario_.host(node->second).service.disabled) {
          offers.by_node[index(node->second)].push_back(allocations);
        }
        break;
      }
    }
  }

  // Placement's capacities include any overcommitment.
  static void lend_numbers(Host& host, Value resources) {
    const auto amount = [&](const char* name, const char* part) {
      return static_cast<Amount>(std::min(resources[name][part].real(), 1e12));
    };
    if (host.vcpus_total == 0) {
      host.vcpus_total = amount("VCPU", "capacity");
      host.vcpus_used = amount("VCPU", "used");
      host.cpu_allocation_ratio = 1;
    }
    if (host.total_usable_ram_mb == 0) {
      host.total_usable_ram_mb = amount("MEMORY_MB", "capacity");
      host.free_ram_mb = host.total_usable_ram_mb - amount("MEMORY_MB", "used");
    }
    if (host.total_usable_disk_gb == 0) {
      host.total_usable_disk_gb = amount("DISK_GB", "capacity");
      host.free_disk_mb = (host.total_usable_disk_gb - amount("DISK_GB", "used")) * kMbPerGb;
    }
  }

  placement::Client& client_;
  Scenario& scenario_;
};

}  // namespace

const Allocations* Offers::first_that_fits(HostId node) const {
  const auto fits = [this](const auto& from_provider) {
    const placement::Resources& room = free.at(from_provider.first);
    return std::ranges::all_of(from_provider.second, [&](const auto& wanted) {
      return wanted.second <= room.at(wanted.first);
    });
  };
  for (const Allocations& candidate : by_node[index(node)]) {
    if (std::ranges::all_of(candidate, fits)) return &candidate;
  }
  return nullptr;
}

std::optional<Allocations> Offers::take(HostId node) {
  const Allocations* const chosen = first_that_fits(node);
  if (chosen == nullptr) return std::nullopt;
  for (const auto& [provider, resources] : *chosen) {
    for (const auto& [name, amount] : resources) free[provider][name] -= amount;
  }
  return *chosen;
}

std::string Offers::caveat() const {
  if (!cut_at) return {};
  return fmt::format(" Placement was asked for no more than {}.",
                     counted(static_cast<std::int64_t>(*cut_at), "candidate"));
}

std::vector<std::string> unlocated_servers(const Scenario& scenario) {
  const Request& request = scenario.request;
  std::set<std::string> named = request.group.members;
  named.insert(request.same_host.begin(), request.same_host.end());
  named.insert(request.different_host.begin(), request.different_host.end());
  named.erase(request.instance_uuid);
  for (const Host& host : scenario.hosts) {
    for (const std::string& instance : host.instances) named.erase(instance);
  }
  return {named.begin(), named.end()};
}

std::unique_ptr<Supply> supply_from_hosts(const Scenario& scenario) {
  return std::make_unique<HostSupply>(scenario);
}

std::unique_ptr<Supply> supply_from_service(placement::Client& client, Scenario& scenario) {
  return std::make_unique<ServiceSupply>(client, scenario);
}

}  // namespace berth::nova
