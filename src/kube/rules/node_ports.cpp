#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// Keeps a pod off nodes where one of its host ports is taken.
class NodePorts final : public Rule {
 public:
  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    const std::vector<HostPort>& ports = *pod.spec->host_ports;
    for (std::size_t which = 0; which < ports.size(); ++which) {
      const HostPort& port = ports[which];
      candidates.narrow({.cause = Cause::kHostPort, .which = which}, [&](HostSet& hosts) {
        const auto avoid = [&](Token::Kind kind, const Symbol& ip) {
          view.pods().remove_holders({kind, ip, port.protocol, port.number}, hosts);
        };
        if (port.ip.empty()) return avoid(Token::Kind::kPortAnyhow, {});
        avoid(Token::Kind::kPort, port.ip);
        avoid(Token::Kind::kPort, {});
      });
    }
  }
};

}  // namespace

std::unique_ptr<Rule> node_ports() { return std::make_unique<NodePorts>(); }

}  // namespace berth::kube
