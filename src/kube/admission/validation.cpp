#include "kube/admission/validation.h"

#include <fmt/core.h>

namespace berth::kube {
namespace {

using Flaw = std::optional<std::string>;

// What follows the path of `resources` in the message.
Flaw flaw_in(const Resources& resources) {
  for (const auto& [resource, request] : resources.requests) {
    const std::string& name = resource.str();
    const Quantity* limit = resources.limits.find(resource);
    const bool overcommits = !is_extended(resource) && !is_huge_pages(resource);
    if (overcommits && resource >= kPods && name.find('/') == std::string::npos) {
      return fmt::format(
          ".requests[{0}]: Invalid value: \"{0}\": must be a standard resource for containers",
          name);
    }
    if (request.is_negative()) {
      return fmt::format(".requests[{}]: Invalid value: \"{}\": must be greater than or equal to 0",
                         name, request.str());
    }
    if (is_extended(resource) && !request.is_whole()) {
      return fmt::format(".requests[{}]: Invalid value: \"{}\": must be an integer", name,
                         request.str());
    }
    if (limit == nullptr && !overcommits) {
      return ".limits: Required value: Limit must be set for non overcommitable resources";
    }
    if (limit != nullptr && (overcommits ? request > *limit : request != *limit)) {
      return fmt::format(".requests: Invalid value: \"{}\": must be {}equal to {} limit of {}",
                         request.str(), overcommits ? "less than or " : "", name, limit->str());
    }
    if (is_huge_pages(resource) && !resources.requests.has(kCpu) &&
        !resources.requests.has(kMemory)) {
      return ": Forbidden: HugePages require cpu or memory";
    }
  }
  return std::nullopt;
}

Flaw flaw_in_pod_level(const PodSpec& spec) {
  if (const Flaw flaw = flaw_in(*spec.pod_level)) return "spec.resources" + *flaw;
  const ResourceList containers = container_requests(spec);
  for (const auto& [resource, request] : spec.pod_level->requests) {
    const std::string& name = resource.str();
    if (!resource.is_compute() && !is_huge_pages(resource)) {
      return fmt::format(
          "spec.resources.requests[{0}]: Unsupported value: \"{0}\": supported values: \"cpu\", "
          "\"hugepages-\", \"memory\"",
          name);
    }
    if (request < containers[resource]) {
      return fmt::format(
          "spec.resources.requests[{}]: Invalid value: \"{}\": must be greater than or equal to "
          "aggregate container requests of {}",
          name, request.str(), containers[resource].str());
    }
  }
  std::size_t position = 0;
  for (const Container& container : spec.containers) {
    if (container.role != Container::Role::kApp) continue;
    for (const auto& [resource, limit] : spec.pod_level->limits) {
      if (const Quantity own = container.resources.limits[resource]; own > limit) {
        return fmt::format(
            "spec.resources.containers[{}][{}].limits: Invalid value: \"{}\": must be less than or "
            "equal to pod limits of {}",
            position, resource.str(), own.str(), limit.str());
      }
    }
    ++position;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> validate_resources(const PodSpec& spec) {
  std::size_t inits = 0;
  std::size_t apps = 0;
  for (const Container& container : spec.containers) {
    const bool is_app = container.role == Container::Role::kApp;
    const std::size_t position = (is_app ? apps : inits)++;
    if (const Flaw flaw = flaw_in(container.resources)) {
      return fmt::format("spec.{}[{}].resources{}", is_app ? "containers" : "initContainers",
                         position, *flaw);
    }
  }
  return spec.pod_level.empty() ? std::nullopt : flaw_in_pod_level(spec);
}

std::optional<std::string> validate_tolerations(const PodSpec& spec, const Features& features) {
  const Tolerations& tolerations = *spec.tolerations;
  for (std::size_t i = 0; i < tolerations.size(); ++i) {
    const Toleration& toleration = tolerations[i];
    if (!toleration.is_numeric()) continue;
    if (!features.numeric_tolerations) {
      // With the gate off, the server lists the very operators that it refuses.
      return fmt::format(
          R"(spec.tolerations[{}].operator: Unsupported value: "{}": supported values: )"
          R"("Equal", "Exists"{})",
          i, toleration.numeric_operator(),
          features.knows_numeric_tolerations ? R"(, "Lt", "Gt")" : "");
    }
    if (toleration.key.empty()) {
      return fmt::format(
          "spec.tolerations[{}].operator: Invalid value: operator must be Exists when `key` is "
          "empty",
          i);
    }
    if (!parse_taint_number(*toleration.value)) {
      return fmt::format(
          "spec.tolerations[{}].value: Invalid value: \"{}\": must be a valid decimal integer in "
          "canonical form",
          i, toleration.value->str());
    }
  }
  return std::nullopt;
}

}  // namespace berth::kube
