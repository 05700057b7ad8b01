#include <fmt/core.h>

#include <algorithm>

#include "kube/rules/cure.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

const HostPort& port_of(const Obstacle& obstacle) {
  return (*obstacle.pod.spec->host_ports)[obstacle.reason.which];
}

std::string name_port(const Obstacle& obstacle) { return "host port " + port_of(obstacle).str(); }

std::string name_holder(const Obstacle& obstacle) {
  const Cluster& cluster = obstacle.view.cluster();
  const auto clashes = [&](const HostPort& each) { return each.clashes_with(port_of(obstacle)); };
  for (const PodId id : cluster.pods_on(obstacle.host)) {
    const Pod& holder = cluster.pod(id);
    if (std::ranges::none_of(*holder.spec->host_ports, clashes)) continue;
    // By its controller, so that the nodes of one DaemonSet's pods are told of together.
    const Controller& owner = *holder.controller;
    return fmt::format("{}, taken by {} {}/{}", name_port(obstacle),
                       holder.controller.empty() ? "Pod" : owner.kind.str(), holder.ns.str(),
                       holder.controller.empty() ? holder.name : owner.name.str());
  }
  return name_port(obstacle);
}

bool give_up_port(const Obstacle& obstacle, Cure& cure) {
  // On the host's network it would listen on the port all the same.
  if (cure.pod.spec->host_network) return false;
  cure.add("give up " + name_port(obstacle) + " in container " + port_of(obstacle).container.str(),
           distance::kSerious);
  cure.edit(&PodSpec::host_ports,
            [&](std::vector<HostPort>& ports) { std::erase(ports, port_of(obstacle)); });
  return true;
}

constexpr Cause kHostPort({"node(s) didn't have free ports for the requested pod ports",
                           name_holder},
                          Cause::Eviction::kMayHelp, kRoomFreed, give_up_port);

// Keeps a pod off nodes where one of its host ports is taken.
class NodePorts final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    const std::vector<HostPort>& ports = *pod.spec->host_ports;
    for (std::size_t which = 0; which < ports.size(); ++which) {
      const HostPort& port = ports[which];
      candidates.narrow({&kHostPort, which}, [&](HostSet& hosts) {
        const auto avoid = [&](Token::Kind kind, const Symbol& ip) {
          view.pods().remove_holders({kind, ip, port.protocol, port.number}, hosts);
        };
        if (port.ip.empty()) return avoid(Token::Kind::kPortAnyhow, {});
        avoid(Token::Kind::kPort, port.ip);
        avoid(Token::Kind::kPort, {});
      });
    }
  }

  void limit_replicas(const Pod& pod, View&, const HostSet& hosts,
                      std::span<std::int32_t> most) const override {
    if (pod.spec->host_ports.empty()) return;
    for (const HostId host : hosts) most[index(host)] = std::min(most[index(host)], 1);
  }
};

}  // namespace

extern const RuleInfo kNodePorts("NodePorts", "", kPreFilter | kFilter, 1, Depends::kOnPods,
                                 make_rule<NodePorts>);

}  // namespace berth::kube
