#include <fmt/core.h>

#include <algorithm>

#include "openstack/nova/supply.h"
#include "openstack/placement/client/download.h"
#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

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

Amount amount_in(Value number) { return static_cast<Amount>(std::clamp(number.real(), 0.0, 1e15)); }

// Placement's capacities include any overcommitment.
void lend_numbers(Host& host, Value resources) {
  const auto amount = [&](const char* name, const char* part) {
    return amount_in(resources[name][part]);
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

// One answer to GET /allocation_candidates, which offers read from for as long as they live.
struct CandidateList {
  struct Summary {
    Value value;
    // Of a provider in a host's tree, unless it shares.
    std::optional<HostId> node;
  };

  void index_summaries(Value answer, const NodesByUuid& nodes) {
    const Value listed = answer.require("provider_summaries");
    summaries.clear();
    summaries.reserve(listed.size());
    roots.clear();
    for (const auto& [key, value] : listed.members()) {
      Summary& summary = summaries[key] = {value};
      const Value root_uuid = value["root_provider_uuid"];
      const auto root = nodes.find(placement::read_uuid(root_uuid));
      if (root == nodes.end()) continue;
      if (root_uuid.string() == key) roots[root->second] = value["resources"];
      if (!shares(value)) summary.node = root->second;
    }
  }

  static bool shares(Value summary) {
    const std::string& sharing = placement::sharing_trait().str();
    bool found = false;
    for (const Value trait : summary["traits"].items()) found |= trait.string() == sharing;
    return found;
  }

  const Summary& summary_of(std::string_view provider, Value place) const {
    const auto found = summaries.find(provider);
    if (found == summaries.end()) place.fail("the provider has no summary");
    return found->second;
  }

  std::optional<HostId> node_of(Value candidate) const {
    for (const auto& [provider, held] : candidate["allocations"].members()) {
      if (const std::optional<HostId> node = summary_of(provider, held).node) return node;
    }
    return std::nullopt;
  }

  Offer read_offer(Value candidate) const {
    Offer offer{placement::read_allocations(candidate["allocations"])};
    for (const auto& [provider, resources] : offer.allocations) {
      const Value stock = summary_of(provider.str(), candidate).value["resources"];
      for (const auto& [name, amount] : resources) {
        const Value amounts = stock[name.str()];
        offer.room[provider][name] = amount_in(amounts["capacity"]) - amount_in(amounts["used"]);
      }
    }
    for (const auto& [suffix, providers] : candidate["mappings"].members()) {
      const std::set<Uuid> uuids = placement::read_uuids(providers);
      offer.mappings[std::string(suffix)] = {uuids.begin(), uuids.end()};
    }
    return offer;
  }

  placement::Resources used_on(HostId node) const {
    placement::Resources used;
    if (const auto root = roots.find(node); root != roots.end()) {
      for (const auto& [name, amounts] : root->second.members()) {
        used[Symbol(name)] = amount_in(amounts["used"]);
      }
    }
    return used;
  }

  JsonParser parser;
  absl::flat_hash_map<std::string_view, Summary> summaries;
  absl::flat_hash_map<HostId, Value> roots;  // The resources of each node's own provider.
};

class ServiceSupply final : public Supply {
 public:
  ServiceSupply(placement::Client& client, Scenario& scenario)
      : client_(client), scenario_(scenario) {}

  Offers offers(const Query& query, std::optional<HostId> only) override {
    const std::shared_ptr<const NodesByUuid> nodes = find_providers(only);
    if (nodes->empty()) return Offers(scenario_.hosts.size());
    const Query whole = only ? within(query, nodes->begin()->first) : query;
    try {
      return ask(whole, *nodes);
    } catch (const placement::Refused& refused) {
      // Only berth refuses a long answer. The real service's limit would hide nodes.
      if (refused.code != "placement.query.bad_value") throw;
      return ask(bounded(whole, nodes->size()), *nodes);
    }
  }

  Shortage shortage(const Query& query, std::optional<HostId> only) override {
    const std::shared_ptr<const NodesByUuid> nodes = find_providers(only);
    if (nodes->empty()) {
      return {fmt::format("{} has no provider with the name of {}.", client_.name(),
                          only ? "that node" : "any node")};
    }
    if (!only) {
      // The real service has no such route.
      Shortage found{fmt::format("The query was {}.", describe(query))};
      client_.find("/berth/explain?" + http::format_query(to_parameters(query)),
                   [&](Value answer) { found.message = answer["message"].string(); });
      return found;
    }
    const Uuid root = nodes->begin()->first;
    placement::Cloud cloud;
    cloud.apply(download_providers(client_, fmt::format("in_tree={}", root.str())));
    if (!cloud.find(root)) return {"Its provider has just been deleted."};
    return shortage_in_tree(cloud, query, root);
  }

  Locations claims_of(const std::vector<std::string>& servers) override {
    if (servers.empty()) return {};
    std::vector<std::optional<placement::Consumer>> consumers(servers.size());
    placement::in_parallel(servers.size(), [&](std::size_t at) {
      if (const auto uuid = Uuid::parse(servers[at])) consumers[at] = client_.find_consumer(*uuid);
    });
    const std::shared_ptr<const NodesByUuid> nodes = find_providers({});
    Locations found;
    for (std::size_t at = 0; at < servers.size(); ++at) {
      if (!consumers[at]) continue;
      for (const auto& held : consumers[at]->allocations) {
        const std::optional<HostId> node = node_above(client_, *nodes, held.first);
        if (node) found[servers[at]].insert(*node);
      }
    }
    return found;
  }

 private:
  std::shared_ptr<const NodesByUuid> find_providers(std::optional<HostId> only) {
    if (scenario_.nodes_by_uuid && !only) return scenario_.nodes_by_uuid;
    auto nodes = std::make_shared<NodesByUuid>();
    if (scenario_.nodes_by_uuid) {
      nodes->emplace(Uuid::parse(scenario_.host(*only).uuid).value(), *only);
      return nodes;
    }
    std::map<std::string_view, HostId> by_name;
    for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
      by_name[scenario_.hosts[row].hypervisor_hostname] = host_at(row);
    }
    const std::string filter =
        only ? http::format_query({{"name", scenario_.host(*only).hypervisor_hostname}}) : "";
    for (const placement::Provider& provider : list_providers(client_, filter)) {
      const auto node = by_name.find(provider.name);
      if (node != by_name.end() && !provider.parent) (*nodes)[provider.uuid] = node->second;
    }
    return nodes;
  }

  Offers ask(const Query& query, const NodesByUuid& nodes) try {
    // Its memory serves again, unless earlier offers still read from it.
    if (list_.use_count() != 1) list_ = std::make_shared<CandidateList>();
    const Value answer = client_.get(
        "/allocation_candidates?" + http::format_query(to_parameters(query)), list_->parser);
    list_->index_summaries(answer, nodes);
    if (!scenario_.nodes_by_uuid) {
      for (const auto& [node, resources] : list_->roots) {
        lend_numbers(scenario_.hosts[index(node)], resources);
      }
    }

    Offers offers(scenario_.hosts.size());
    offers.used_on = [list = list_](HostId node) { return list->used_on(node); };
    const Value candidates = answer.require("allocation_requests");
    if (candidates.size() == query.limit) offers.cut_at = query.limit;
    for (const Value candidate : candidates.items()) {
      const std::optional<HostId> node = list_->node_of(candidate);
      // A service may be known to be disabled before Placement is told.
      if (!node || scenario_.host(*node).service.disabled) continue;
      offers.add(*node, [list = list_, candidate] { return list->read_offer(candidate); });
    }
    return offers;
  } catch (const FieldError& error) {
    throw ServerError(
        fmt::format("{} does not answer as Placement does: {}", client_.name(), error.what()));
  }

  placement::Client& client_;
  Scenario& scenario_;
  std::shared_ptr<CandidateList> list_;
};

}  // namespace

std::optional<HostId> node_above(placement::Client& client, const NodesByUuid& nodes,
                                 const Uuid& provider) {
  auto node = nodes.find(provider);
  if (node == nodes.end()) {
    client.find(placement::provider_path(provider), [&](Value answer) {
      node = nodes.find(placement::read_uuid(answer["root_provider_uuid"]));
    });
  }
  return node == nodes.end() ? std::nullopt : std::optional(node->second);
}

std::unique_ptr<Supply> supply_from_service(placement::Client& client, Scenario& scenario) {
  return std::make_unique<ServiceSupply>(client, scenario);
}

}  // namespace berth::nova
