#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "http/message.h"

namespace berth::http {

// Values must come from a small fixed set, never from a user: each one is a series for ever.
using Labels = std::map<std::string, std::string>;

// A server's Prometheus metrics. Any thread may use them, for as long as this lives.
class Metrics {
 public:
  // Adds to a counter, sets a gauge or gives a histogram one observation.
  using Recorder = std::function<void(const Labels&, double)>;

  Metrics();
  ~Metrics();

  Recorder counter(const std::string& name, const std::string& help);
  Recorder gauge(const std::string& name, const std::string& help);
  Recorder histogram(const std::string& name, const std::string& help, std::vector<double> bounds);

  // The answer to GET /metrics.
  Response scrape() const;

 private:
  struct Registry;
  std::unique_ptr<Registry> registry_;
};

}  // namespace berth::http
