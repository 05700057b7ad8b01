#pragma once

#include "http/metrics.h"

namespace berth::kube {

// What the scheduler measures. Those that kube-scheduler has too keep its names and buckets.
struct Meters {
  using Recorder = http::Metrics::Recorder;

  Meters();

  // The answer to GET /metrics, without the metrics of these names.
  http::Response scrape(const std::vector<std::string>& disabled) const;

  http::Metrics registry;
  Recorder attempts;
  Recorder attempt_seconds;
  Recorder algorithm_seconds;
  Recorder pod_attempts;
  Recorder pod_seconds;
  Recorder pending;
  Recorder preemptions;
  Recorder victims;
  Recorder leading;
  Recorder drift;
  Recorder holds;
  Recorder backoffs;
  Recorder events_lost;
  Recorder shadowed;
  Recorder guard_requests;
  Recorder guard_seconds;
  Recorder guard_missed;
  Recorder guard_overbooked;
  Recorder guard_registered;
};

}  // namespace berth::kube
