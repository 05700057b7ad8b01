#pragma once

#include "http/metrics.h"

namespace berth::nova {

// The scheduler's metrics. docs/nova-scheduler.md lists them.
struct Meters {
  using Recorder = http::Metrics::Recorder;

  http::Metrics registry;
  Recorder calls =
      registry.counter("berth_nova_calls_total", "Calls of select_destinations, by outcome.");
  Recorder call_seconds =
      registry.histogram("berth_nova_call_duration_seconds", "How long a call took.",
                         {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10});
  Recorder refusals =
      registry.counter("berth_nova_refusals_total", "No valid host, by the step that left none.");
  Recorder forced =
      registry.counter("berth_nova_forced_total", "Servers that were placed on a forced host.");
  Recorder skipped = registry.counter("berth_nova_skipped_filters_total",
                                      "Checks that would have refused a forced host, by filter.");
  Recorder withdrawn = registry.counter("berth_nova_withdrawn_claims_total",
                                        "Claims that Nova did not use, and berth took back.");
  Recorder casts = registry.counter("berth_nova_casts_total", "Casts received, by method.");
  Recorder nodes = registry.gauge("berth_nova_nodes", "Compute nodes, as of the last call.");
  Recorder cells_down =
      registry.gauge("berth_nova_cells_down", "Cells that did not answer for the last call.");
  Recorder connected =
      registry.gauge("berth_nova_broker_connected", "1 while calls can be received.");
};

}  // namespace berth::nova
