#include "kube/input/pod_security.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace berth::kube {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Words words) { return std::ranges::count(words, word) != 0; }

template <typename Test>
bool any_item(Value list, Test test) {
  for (const Value item : list.items()) {
    if (test(item)) return true;
  }
  return false;
}

bool lists_other_than(Value list, Words allowed) {
  return any_item(list, [&](Value item) { return !is_one_of(item.string(), allowed); });
}

// The security contexts of one pod.
class Contexts {
 public:
  explicit Contexts(Value spec) : spec_(spec), own_(spec["securityContext"]) {}

  template <typename Test>
  bool any_container(Test test) const {
    return any_item(spec_["initContainers"], test) || any_item(spec_["containers"], test);
  }
  template <typename Test>
  bool any_of_containers(Test test) const {
    return any_container([&](Value container) { return test(container["securityContext"]); });
  }
  template <typename Test>
  bool any(Test test) const {
    return test(own_) || any_of_containers(test);
  }
  // Whether neither some container nor its pod sets the field.
  bool any_lacks(std::string_view field) const {
    return !own_[field] && any_of_containers([&](Value context) { return !context[field]; });
  }

 private:
  Value spec_;
  Value own_;
};

bool is_unconfined(Value profile) {
  return profile && !is_one_of(profile["type"].string(), {"RuntimeDefault", "Localhost"});
}

bool has_own_selinux(Value context) {
  const Value options = context["seLinuxOptions"];
  return !options["user"].string().empty() || !options["role"].string().empty() ||
         !is_one_of(options["type"].string(), {"", "container_t", "container_init_t",
                                               "container_kvm_t", "container_engine_t"});
}

bool is_unsafe_sysctl(Value sysctl) {
  return !is_one_of(
      sysctl["name"].string(),
      {"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies",
       "net.ipv4.ping_group_range", "net.ipv4.ip_unprivileged_port_start",
       "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time",
       "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
       "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"});
}

bool adds_unusual_capability(Value context) {
  return lists_other_than(
      context["capabilities"]["add"],
      {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
       "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"});
}

bool keeps_capabilities(Value context) {
  const Value capabilities = context["capabilities"];
  return !any_item(capabilities["drop"], [](Value each) { return each.string() == "ALL"; }) ||
         lists_other_than(capabilities["add"], {"NET_BIND_SERVICE"});
}

bool is_restricted_volume(Value volume) {
  for (const auto& [type, source] : volume.members()) {
    if (source &&
        !is_one_of(type, {"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral",
                          "image", "persistentVolumeClaim", "projected", "secret"})) {
      return true;
    }
  }
  return false;
}

// The names of the checks that fail.
std::vector<std::string> failed(std::initializer_list<std::pair<const char*, bool>> checks) {
  std::vector<std::string> names;
  for (const auto& [name, fails] : checks) {
    if (fails) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> break_baseline(Value spec) {
  const Contexts contexts(spec);
  const auto has_host_port = [](Value container) {
    return any_item(container["ports"], [](Value port) { return port["hostPort"].integer() != 0; });
  };
  return failed({
      {"forbidden AppArmor profile",
       contexts.any([](Value each) { return is_unconfined(each["appArmorProfile"]); })},
      {"non-default capabilities", contexts.any_of_containers(adds_unusual_capability)},
      {"host namespaces",
       spec["hostNetwork"].boolean() || spec["hostPID"].boolean() || spec["hostIPC"].boolean()},
      {"hostPath volumes",
       any_item(spec["volumes"], [](Value each) { return each.has("hostPath"); })},
      {"hostPort", contexts.any_container(has_host_port)},
      {"privileged",
       contexts.any_of_containers([](Value each) { return each["privileged"].boolean(); })},
      {"procMount", contexts.any_of_containers(
                        [](Value each) { return each["procMount"].string() == "Unmasked"; })},
      {"seLinuxOptions", contexts.any(has_own_selinux)},
      {"seccompProfile",
       contexts.any([](Value each) { return is_unconfined(each["seccompProfile"]); })},
      {"forbidden sysctls", any_item(spec["securityContext"]["sysctls"], is_unsafe_sysctl)},
      {"hostProcess",
       contexts.any([](Value each) { return each["windowsOptions"]["hostProcess"].boolean(); })},
  });
}

std::vector<std::string> break_restricted(Value spec) {
  const Contexts contexts(spec);
  const bool is_linux = spec["os"]["name"].string() != "windows";
  const auto may_escalate = [](Value each) {
    return each["allowPrivilegeEscalation"].boolean(true);
  };
  const auto may_be_root = [](Value each) { return !each["runAsNonRoot"].boolean(true); };
  return failed({
      {"allowPrivilegeEscalation != false", is_linux && contexts.any_of_containers(may_escalate)},
      {"unrestricted capabilities", is_linux && contexts.any_of_containers(keeps_capabilities)},
      {"restricted volume types", any_item(spec["volumes"], is_restricted_volume)},
      {"runAsNonRoot != true", contexts.any(may_be_root) || contexts.any_lacks("runAsNonRoot")},
      {"runAsUser=0", contexts.any([](Value each) { return each["runAsUser"].integer(1) == 0; })},
      {"seccompProfile", is_linux && contexts.any_lacks("seccompProfile")},
  });
}

// Empty if it enforces nothing.
Symbol level_of(const Catalog& catalog, const Symbol& name) {
  static const Symbol label("pod-security.kubernetes.io/enforce");
  const auto* ns = catalog.find<Namespace>(name);
  const Symbol* level = ns != nullptr ? ns->labels.find(label) : nullptr;
  return level == nullptr || *level == "privileged" ? Symbol() : *level;
}

Unchecked may_be_refused(const std::string& object, const std::string& message) {
  return {Unchecked::Kind::kAdmission, object,
          fmt::format("{} may be refused: it {}", object, message)};
}

}  // namespace

std::string PodSecurity::Breaches::refusal_at(const Symbol& level) const {
  std::vector<std::string> all = of_baseline;
  if (level != "baseline") all.insert(all.end(), of_restricted.begin(), of_restricted.end());
  if (level.empty() || all.empty()) return "";
  return fmt::format("violates PodSecurity \"{}:latest\": {}", level.str(), join(all, ", "));
}

void PodSecurity::take(const Workload& workload, Value manifest) {
  const bool repeats = workload.kind == WorkloadKind::kCronJob;
  const Value spec =
      (repeats ? manifest["spec"]["jobTemplate"] : manifest)["spec"]["template"]["spec"];
  breaches_[workload.key()] = {break_baseline(spec), break_restricted(spec)};
}

void PodSecurity::take(const Pod& pod, Value manifest, const Catalog& catalog) {
  const Symbol level = level_of(catalog, pod.ns);
  if (level.empty()) return;
  const Breaches breaches{break_baseline(manifest["spec"]), break_restricted(manifest["spec"])};
  if (const std::string message = breaches.refusal_at(level); !message.empty()) {
    doubts_.push_back(may_be_refused("pod/" + pod.full_name(), message));
  }
}

std::vector<Unchecked> PodSecurity::enforce(Inventory& inventory) {
  // OpenShift fills in a pod's security context before the standards are applied.
  static const Symbol openshift_label("node.openshift.io/os_id");
  const bool fills_in =
      !inventory.nodes.empty() && inventory.nodes.front().labels.find(openshift_label) != nullptr;
  for (const auto& [key, breaches] : breaches_) {
    std::string message = breaches.refusal_at(level_of(inventory.catalog, key.ns));
    if (message.empty()) continue;
    Workload workload = *inventory.catalog.find<Workload>(key);
    if (fills_in) {
      doubts_.push_back(may_be_refused(workload.reference(), message));
    } else {
      workload.create_failure = std::move(message);
      inventory.catalog.put(std::move(workload));
    }
  }
  std::set<std::string> said;
  for (const auto& [key, workload] : inventory.catalog.all<Workload>()) {
    if (workload.custom_kind.empty() || (workload.observed && !workload.earlier)) continue;
    const Symbol level = level_of(inventory.catalog, key.ns);
    if (level.empty() || !said.insert(workload.reference()).second) continue;
    doubts_.push_back(may_be_refused(
        workload.reference(),
        fmt::format("is under PodSecurity \"{}\", and berth does not read the security contexts of "
                    "a custom resource",
                    level.str())));
  }
  return std::move(doubts_);
}

}  // namespace berth::kube
