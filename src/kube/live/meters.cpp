#include "kube/live/meters.h"

namespace berth::kube {
namespace {

std::vector<double> doubling(double first, std::size_t count) {
  std::vector<double> bounds{first};
  while (bounds.size() < count) bounds.push_back(2 * bounds.back());
  return bounds;
}

}  // namespace

Meters::Meters()
    : attempts(registry.counter("scheduler_schedule_attempts_total",
                                "Attempts to place a pod, by result.")),
      attempt_seconds(registry.histogram("scheduler_scheduling_attempt_duration_seconds",
                                         "Time to decide and to bind.", doubling(0.001, 15))),
      algorithm_seconds(registry.histogram("scheduler_scheduling_algorithm_duration_seconds",
                                           "Time to decide.", doubling(0.001, 15))),
      pod_attempts(registry.histogram("scheduler_pod_scheduling_attempts",
                                      "Attempts that a bound pod needed.", doubling(1, 5))),
      pod_seconds(registry.histogram("scheduler_pod_scheduling_sli_duration_seconds",
                                     "Time from entering the queue to being bound.",
                                     doubling(0.01, 20))),
      pending(registry.gauge("scheduler_pending_pods", "Waiting pods, by queue.")),
      preemptions(registry.counter("scheduler_preemption_attempts_total",
                                   "Attempts in which victims were looked for.")),
      victims(registry.histogram("scheduler_preemption_victims", "Victims of each preemption.",
                                 doubling(1, 7))),
      leading(registry.gauge("leader_election_master_status", "1 while this process leads.")),
      drift(registry.counter("berth_ledger_drift_total",
                             "Nodes whose books a recount has had to repair.")),
      holds(registry.gauge("berth_kubelet_holds",
                           "Nodes with room held back after a kubelet's rejection.")),
      backoffs(
          registry.gauge("berth_kubelet_backoffs",
                         "Nodes that are closed to some pods, as their kubelet rejects those.")),
      events_lost(registry.counter("berth_events_lost_total",
                                   "Events that were dropped or that the server did not take.")),
      shadowed(registry.counter("berth_shadow_bindings_total",
                                "Another scheduler's bindings, by what berth makes of them.")),
      guard_requests(
          registry.counter("berth_guard_requests_total", "Requests to the guard, by result.")),
      guard_seconds(registry.histogram("berth_guard_duration_seconds",
                                       "Time that the guard takes to answer.",
                                       doubling(0.0001, 16))),
      guard_missed(registry.counter("berth_guard_missed_total",
                                    "Pods that have taken room which the guard had not granted.")),
      guard_overbooked(registry.gauge("berth_guard_overbooked_nodes",
                                      "Nodes whose bound pods request more than they have.")),
      guard_registered(registry.gauge("berth_guard_registered",
                                      "1 while the webhook's configuration is as it should be.")) {
  // A series that is missing until its first event cannot be alerted on.
  for (const Recorder* each : {&preemptions, &drift, &events_lost}) (*each)({}, 0);
}

http::Response Meters::scrape(const std::vector<std::string>& disabled) const {
  http::Response response = registry.scrape();
  std::string& text = response.body;
  for (const std::string& name : disabled) {
    // Each metric begins with its help.
    const std::size_t start = text.find("# HELP " + name + " ");
    if (start != text.npos) text.erase(start, text.find("# HELP ", start + 1) - start);
  }
  return response;
}

}  // namespace berth::kube
