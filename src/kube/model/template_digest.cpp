#include <absl/hash/hash.h>

#include <algorithm>
#include <array>

#include "base/text_hash.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// The fields that the API server fills in or leaves out, with their values as JSON.
constexpr auto kTemplateDefaults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"apiVersion", "\"v1\""},
    {"defaultMode", "420"},
    {"divisor", "\"0\""},
    {"dnsPolicy", "\"ClusterFirst\""},
    {"expirationSeconds", "3600"},
    {"failureThreshold", "3"},
    {"hostIPC", "false"},
    {"hostNetwork", "false"},
    {"hostPID", "false"},
    {"initialDelaySeconds", "0"},
    {"path", "\"/\""},
    {"periodSeconds", "10"},
    {"protocol", "\"TCP\""},
    {"readOnly", "false"},
    {"restartPolicy", "\"Always\""},
    {"schedulerName", "\"default-scheduler\""},
    {"scheme", "\"HTTP\""},
    {"stdin", "false"},
    {"successThreshold", "1"},
    {"terminationGracePeriodSeconds", "30"},
    {"terminationMessagePath", "\"/dev/termination-log\""},
    {"terminationMessagePolicy", "\"File\""},
    {"timeoutSeconds", "1"},
    {"tty", "false"},
    {"volumeMode", "\"Filesystem\""},
});

// Amounts have many spellings, and are compared as part of the spec. The rest are copies of other
// fields, or marks that controllers and kubectl add and that `kubectl apply` leaves alone.
constexpr auto kNotDigested = std::to_array<std::string_view>(
    {"resources", "serviceAccount", "controller-uid", "job-name",
     "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name",
     "kubectl.kubernetes.io/restartedAt"});

bool is_default_pull_policy(Value container, Value policy) {
  const std::string_view image = container["image"].string();
  const std::size_t last = image.find_last_of(":/");
  const bool floats =
      last == std::string_view::npos || image[last] == '/' || image.ends_with(":latest");
  return policy.string() == (floats ? "Always" : "IfNotPresent");
}

// The sum of a hash for each leaf, so that the order of an object's fields has no say.
std::size_t digest_at(std::size_t path, std::string_view key, Value value) {
  std::size_t sum = 0;
  if (value.is(Value::Type::kObject)) {
    for (const auto& [name, child] : value.members()) {
      if (std::ranges::count(kNotDigested, name) != 0) continue;
      if (name == "imagePullPolicy" && is_default_pull_policy(value, child)) continue;
      sum += digest_at(absl::HashOf(path, TextHash()(name)), name, child);
    }
  } else if (value.is(Value::Type::kArray)) {
    std::size_t position = 0;
    for (const Value item : value.items()) {
      sum += digest_at(absl::HashOf(path, ++position), "", item);
    }
  } else if (value) {
    const std::string text = value.json();
    const std::pair<std::string_view, std::string_view> field(key, text);
    const bool is_unset = !key.empty() && text == "\"\"";
    if (!is_unset && std::ranges::count(kTemplateDefaults, field) == 0) {
      sum = absl::HashOf(path, text);
    }
  }
  return sum;
}

}  // namespace

std::size_t digest_of(Value pod_template) { return digest_at(0, "", pod_template); }

}  // namespace berth::kube
