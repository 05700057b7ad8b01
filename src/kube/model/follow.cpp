#include "kube/model/follow.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/intern.h"

namespace berth::kube {
namespace {

// Changes a spec only if there is need, as most need nothing.
class SpecFollower {
 public:
  SpecFollower(const Features& features, Interned<PodSpec>& spec, bool is_stored)
      : features_(features), spec_(spec), is_stored_(is_stored) {}

  // An API server refuses a new pod for a toleration that it does not know.
  std::vector<std::string> run(bool is_new) && {
    if (!spec_->pod_level.empty()) follow_pod_level();
    if (!spec_->resize.empty()) follow_resize();
    if (!spec_->host_ports.empty() && !features_.sidecar_ports) drop_sidecar_ports();
    if (!is_new && !features_.numeric_tolerations) drop_numeric_tolerations();
    return std::move(passed_over_);
  }

 private:
  template <typename Edit>
  void edit(Edit change) {
    spec_ = respec(spec_, change);
  }

  void note_gate(std::string_view what, std::string_view gate) {
    passed_over_.push_back(
        fmt::format("has {}, which Kubernetes {} passes over without the gate {}", what,
                    features_.followed.str(), gate));
  }

  void follow_pod_level() {
    if (!(is_stored_ ? features_.stored_pod_level_resources : features_.pod_level_resources)) {
      note_gate("pod-level resources", "PodLevelResources");
      edit([](PodSpec& spec) { spec.pod_level = spec.stated_pod_level = {}; });
    } else if (!spec_->stated_pod_level.empty()) {
      edit([&](PodSpec& spec) {
        if (features_.late_pod_level_defaults) spec.pod_level = spec.stated_pod_level;
        spec.stated_pod_level = {};
      });
    }
  }

  void follow_resize() {
    if (!features_.resizes) {
      note_gate("a resize under way", "InPlacePodVerticalScaling");
      edit([](PodSpec& spec) { spec.resize = {}; });
    } else if (spec_->resize->counting != features_.resize_counting) {
      edit([&](PodSpec& spec) {
        spec.resize = edited(spec.resize,
                             [&](Resize& resize) { resize.counting = features_.resize_counting; });
      });
    }
  }

  void drop_sidecar_ports() {
    const auto is_sidecars = [&](const HostPort& port) {
      return std::ranges::find(spec_->containers, port.container, &Container::name)->role ==
             Container::Role::kSidecar;
    };
    if (std::ranges::none_of(*spec_->host_ports, is_sidecars)) return;
    passed_over_.push_back(
        fmt::format("has a sidecar with a host port, which Kubernetes {} gives to other pods too",
                    features_.followed.str()));
    edit([&](PodSpec& spec) {
      spec.host_ports =
          edited(spec.host_ports, [&](auto& ports) { std::erase_if(ports, is_sidecars); });
    });
  }

  void drop_numeric_tolerations() {
    if (std::ranges::none_of(*spec_->tolerations, &Toleration::is_numeric)) return;
    note_gate("a toleration with Gt or Lt", "TaintTolerationComparisonOperators");
    edit([](PodSpec& spec) {
      spec.tolerations = edited(spec.tolerations, [](Tolerations& tolerations) {
        std::erase_if(tolerations, std::mem_fn(&Toleration::is_numeric));
      });
    });
  }

  const Features& features_;
  Interned<PodSpec>& spec_;
  bool is_stored_;
  std::vector<std::string> passed_over_;
};

}  // namespace

std::vector<std::string> follow(const Features& features, Pod& pod) {
  return SpecFollower(features, pod.spec, !pod.uid.empty()).run(pod.phase == Phase::kNew);
}

std::vector<std::string> follow(const Features& features, Interned<PodSpec>& spec, bool is_stored) {
  return SpecFollower(features, spec, is_stored).run(!is_stored);
}

}  // namespace berth::kube
