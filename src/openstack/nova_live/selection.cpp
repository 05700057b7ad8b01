#include "openstack/nova_live/selection.h"

#include "document/writer.h"
#include "openstack/nova/consumption.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

// That of Placement's API, in which the conductor claims an alternate.
constexpr std::string_view kAllocationVersion = "1.36";

template <typename Fields>
void write_object(Writer& out, std::string_view name, std::string_view version, Fields fields) {
  out.begin_object().field("nova_object.name", name).field("nova_object.namespace", "nova");
  out.field("nova_object.version", version).key("nova_object.data").object(fields).end_object();
}

std::string allocation_request(const Offer& offer) {
  Writer out;
  placement::write_allocations(out.begin_object(), offer.allocations);
  out.key("mappings").object([&] {
    for (const auto& [suffix, providers] : offer.mappings) {
      placement::write_names(out, suffix, providers);
    }
  });
  return out.end_object().take();
}

void write_numa_limits(Writer& out, const NumaLimits& limits, const Request& request) {
  write_object(out, "NUMATopologyLimits", "1.1", [&] {
    out.field("cpu_allocation_ratio", limits.cpu_allocation_ratio);
    out.field("ram_allocation_ratio", limits.ram_allocation_ratio);
    if (!request.networks) return;
    write_object(out.key("network_metadata"), "NetworkMetadata", "1.0", [&] {
      out.array("physnets", request.networks->physnets);
      out.field("tunneled", request.networks->tunneled);
    });
  });
}

void write_selection(Writer& out, const Scenario& scenario, const Host& host, const Offer& offer,
                     bool filtered) {
  const auto zones = host.metadata.find("availability_zone");
  write_object(out, "Selection", "1.1", [&] {
    out.field("compute_node_uuid", host.uuid).field("cell_uuid", host.cell_uuid);
    out.field("service_host", host.host).field("nodename", host.hypervisor_hostname);
    out.field("availability_zone", zones == host.metadata.end()
                                       ? scenario.config.default_availability_zone
                                       : zones->second.front());
    write_object(out.key("limits"), "SchedulerLimits", "1.0", [&] {
      out.key("vcpu").null().key("memory_mb").null().key("disk_gb").null().key("numa_topology");
      if (const auto limits = numa_limits(host, scenario.request, scenario.config, filtered)) {
        write_numa_limits(out, *limits, scenario.request);
      } else {
        out.null();
      }
    });
    out.field("allocation_request", scenario.request.rebuild ? "null" : allocation_request(offer));
    out.field_or_null("allocation_request_version",
                      scenario.request.rebuild ? "" : kAllocationVersion);
  });
}

}  // namespace

std::string write_selections(const Scenario& scenario, const Plan& plan, bool filtered,
                             bool with_alternates) {
  Writer out;
  out.begin_array();
  for (const Server& server : plan.servers) {
    out.begin_array();
    write_selection(out, scenario, scenario.host(server.node.value()), server.offer, filtered);
    for (const auto& [node, offer] : plan.alternates_of(scenario, server)) {
      if (with_alternates) write_selection(out, scenario, scenario.host(node), offer, filtered);
    }
    out.end_array();
  }
  return out.end_array().take();
}

}  // namespace berth::nova
