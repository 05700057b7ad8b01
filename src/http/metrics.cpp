#include "http/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace berth::http {

struct Metrics::Registry : prometheus::Registry {};

Metrics::Metrics() : registry_(std::make_unique<Registry>()) {}

Metrics::~Metrics() = default;

Metrics::Recorder Metrics::counter(const std::string& name, const std::string& help) {
  auto& family = prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
  return [&family](const Labels& labels, double amount) { family.Add(labels).Increment(amount); };
}

Metrics::Recorder Metrics::gauge(const std::string& name, const std::string& help) {
  auto& family = prometheus::BuildGauge().Name(name).Help(help).Register(*registry_);
  return [&family](const Labels& labels, double value) { family.Add(labels).Set(value); };
}

Metrics::Recorder Metrics::histogram(const std::string& name, const std::string& help,
                                     std::vector<double> bounds) {
  auto& family = prometheus::BuildHistogram().Name(name).Help(help).Register(*registry_);
  return [&family, bounds = std::move(bounds)](const Labels& labels, double value) {
    family.Add(labels, bounds).Observe(value);
  };
}

Response Metrics::scrape() const {
  return {200,
          {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
          prometheus::TextSerializer().Serialize(registry_->Collect())};
}

}  // namespace berth::http
