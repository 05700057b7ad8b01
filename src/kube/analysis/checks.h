#pragma once

#include "kube/analysis/audit.h"

// The parts of the audit.

namespace berth::kube {

using Findings = std::vector<Finding>;

std::map<std::string, Amount> by_name(const Amounts& amounts);
// Another component's message, without its full stop.
std::string in_quotes(std::string_view message);
inline std::string node_reference(const Node& node) { return "node/" + node.name.str(); }

// Of each node's own books.
void check_nodes(const Scenario& scenario, Findings& findings);
void check_terminating(Scenario& scenario, Findings& findings);
// Of what kubelets have done and will do.
void check_rejections(const Scenario& scenario, Findings& findings);
void check_forced_pods(Scenario& scenario, Findings& findings);
void check_startup(Scenario& scenario, Findings& findings);
// Of what the real scheduler and the controllers have said.
void check_scheduler(Scenario& scenario, Findings& findings);
void check_controllers(const Scenario& scenario, Findings& findings);
// Of what pods and workloads state.
void check_specs(const Cluster& cluster, Findings& findings);
void check_spread(Scenario& scenario, Findings& findings);
void check_groups(const Cluster& cluster, Findings& findings);
// Of other objects against the pods.
void check_quotas(const Scenario& scenario, Findings& findings);
void check_volume_limits(Scenario& scenario, Findings& findings);
void check_devices(Scenario& scenario, Findings& findings);
void check_references(const Cluster& cluster, Findings& findings);

}  // namespace berth::kube
