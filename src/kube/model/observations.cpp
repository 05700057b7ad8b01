#include "kube/model/observations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::kube {
namespace {

std::optional<Amount> number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + label.size()));
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

}  // namespace

std::optional<KubeletCount> KubeletCount::find_in(std::string_view message) {
  constexpr std::string_view kMarker = "have enough resource: ";
  const std::size_t at = message.find(kMarker);
  if (at == std::string_view::npos) return std::nullopt;
  message.remove_prefix(at + kMarker.size());
  const std::optional<Amount> requested = number_after(message, "requested:");
  const std::optional<Amount> used = number_after(message, "used:");
  const std::optional<Amount> capacity = number_after(message, "capacity:");
  if (!requested || !used || !capacity) return std::nullopt;
  std::string_view name = message.substr(0, message.find(','));
  if (name == "CPU") name = "cpu";
  if (name == "Memory") name = "memory";
  if (name == "PodCount") name = "pods";
  return KubeletCount{ResourceName(name), *requested, *used, *capacity};
}

bool WarningEvent::is_evidence(std::string_view reason, std::string_view message) {
  constexpr auto kReasons = std::to_array<std::string_view>(
      {"FailedCreate", "FailedScheduling", "FailedAttachVolume", "ProvisioningFailed",
       "TopologyAffinityError", "SMTAlignmentError", "UnexpectedAdmissionError", "NodeAffinity",
       "NodePorts", "TaintToleration", "PodOSNotSupported", "SysctlForbidden", "AppArmor"});
  return std::ranges::count(kReasons, reason) != 0 || KubeletCount::find_in(message);
}

Verdict KubeletCount::verdict() const {
  return {"OutOf" + resource.str(),
          fmt::format("Node didn't have enough resource: {}, requested: {}, used: {}, capacity: {}",
                      resource.str(), requested, used, capacity)};
}

}  // namespace berth::kube
