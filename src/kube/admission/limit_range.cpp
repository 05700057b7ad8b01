#include "kube/admission/limit_range.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace berth::kube {
namespace {

using Complaint = std::optional<std::string>;

Complaint below_minimum(const Quantity& least, const Quantity* request, const Quantity* limit) {
  if (request == nullptr) return ".  No request is specified";
  if (*request < least) return ", but request is " + request->str();
  if (limit != nullptr && *limit < least) return ", but limit is " + limit->str();
  return std::nullopt;
}

Complaint above_maximum(const Quantity& most, const Quantity* request, const Quantity* limit) {
  if (limit == nullptr) return ".  No limit is specified";
  if (*limit > most) return ", but limit is " + limit->str();
  if (request != nullptr && *request > most) return ", but request is " + request->str();
  return std::nullopt;
}

Complaint above_ratio(const Quantity& most, const Quantity* request, const Quantity* limit) {
  if (request == nullptr || request->is_zero()) {
    return ", but no request is specified or request is 0";
  }
  if (limit == nullptr || limit->is_zero()) return ", but no limit is specified or limit is 0";
  const double ratio = limit->approximate_millis() / request->approximate_millis();
  if (ratio * 1000 <= most.approximate_millis()) return std::nullopt;
  return fmt::format(", but provided ratio is {:f}", ratio);
}

void check(const LimitRange::Item& item, const Resources& resources,
           std::vector<std::string>& found) {
  const std::string_view scope = item.whole_pod ? "Pod" : "Container";
  const auto each = [&](const ResourceList& bounds, auto complain, std::string_view before,
                        std::string_view after) {
    for (const auto& [resource, bound] : bounds) {
      const Complaint complaint =
          complain(bound, resources.requests.find(resource), resources.limits.find(resource));
      if (!complaint) continue;
      std::string text = fmt::format("{}{} {} per {} is {}{}", before, resource.str(), after, scope,
                                     bound.str(), *complaint);
      if (std::ranges::count(found, text) == 0) found.push_back(std::move(text));
    }
  };
  each(item.min, below_minimum, "minimum ", "usage");
  each(item.max, above_maximum, "maximum ", "usage");
  each(item.max_ratio, above_ratio, "", "max limit to request ratio");
}

}  // namespace

void apply_defaults(const LimitRange& range, PodSpec& spec) {
  // Within one range, the last item that has a default wins.
  for (const auto& item : std::views::reverse(range.items)) {
    for (Container& container : spec.containers) {
      container.resources.limits.fill_from(item.defaults.limits);
      container.resources.requests.fill_from(item.defaults.requests);
    }
  }
}

std::optional<std::string> check_bounds(const LimitRange& range, const PodSpec& spec) {
  std::vector<std::string> found;
  for (const LimitRange::Item& item : range.items) {
    if (item.whole_pod) {
      check(item, stated_resources(spec), found);
      continue;
    }
    for (const bool apps : {true, false}) {
      for (const Container& container : spec.containers) {
        if ((container.role == Container::Role::kApp) == apps) {
          check(item, container.resources, found);
        }
      }
    }
  }
  if (found.empty()) return std::nullopt;
  return found.size() == 1 ? found.front() : "[" + join(found, ", ") + "]";
}

}  // namespace berth::kube
