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

  std::vector<Omission> run(bool is_new) && {
    if (!spec_->pod_level.empty()) follow_pod_level();
    if (!spec_->resize.empty()) follow_resize();
    if (!spec_->host_ports.empty() && !features_.sidecar_ports) drop_sidecar_ports();
    if (!features_.numeric_tolerations) follow_numeric_tolerations(is_new);
    if (!spec_->group.empty() && features_.lacks_foreign_groups) drop_foreign_group();
    return std::move(passed_over_);
  }

 private:
  template <typename Edit>
  void edit(Edit change) {
    spec_ = respec(spec_, change);
  }

  void note_gate(std::string_view what, std::string_view gate, bool hides_room = false) {
    passed_over_.push_back(
        {fmt::format("has {}, which Kubernetes {} passes over without the gate {}", what,
                     features_.followed.str(), gate),
         hides_room});
  }

  bool hides_room_of(const Interned<PodSpec>& whole) const {
    return std::ranges::any_of(whole->footprint.requests, [&](const Amounts::Entry& each) {
      return each.value > spec_->footprint.requests[each.resource];
    });
  }

  Interned<PodSpec> counted_by(const ResizeCounting& counting) const {
    if (spec_->resize->counting == counting) return spec_;
    return respec(spec_, [&](PodSpec& spec) {
      spec.resize = edited(spec.resize, [&](Resize& resize) { resize.counting = counting; });
    });
  }

  void follow_pod_level() {
    if (!(is_stored_ ? features_.stored_pod_level_resources : features_.pod_level_resources)) {
      const Interned<PodSpec> whole = spec_;
      edit([](PodSpec& spec) { spec.pod_level = spec.stated_pod_level = {}; });
      note_gate("pod-level resources", "PodLevelResources", hides_room_of(whole));
    } else if (!spec_->stated_pod_level.empty()) {
      edit([&](PodSpec& spec) {
        if (features_.late_pod_level_defaults) spec.pod_level = spec.stated_pod_level;
        spec.stated_pod_level = {};
      });
    }
  }

  void follow_resize() {
    ResizeCounting counting = features_.resize_counting;
    spec_ = counted_by(counting);
    counting.counts_pod_level = true;
    const Interned<PodSpec> whole = counted_by(counting);
    if (!features_.resizes) edit([](PodSpec& spec) { spec.resize = {}; });
    if (!hides_room_of(whole)) return;
    note_gate(
        "room that a resize has yet to free",
        features_.resizes ? "InPlacePodLevelResourcesVerticalScaling" : "InPlacePodVerticalScaling",
        /*hides_room=*/true);
  }

  void drop_sidecar_ports() {
    const auto is_sidecars = [&](const HostPort& port) {
      return std::ranges::find(spec_->containers, port.container, &Container::name)->role ==
             Container::Role::kSidecar;
    };
    if (std::ranges::none_of(*spec_->host_ports, is_sidecars)) return;
    passed_over_.push_back(
        {fmt::format("has a sidecar with a host port, which Kubernetes {} gives to other pods too",
                     features_.followed.str())});
    edit([&](PodSpec& spec) {
      spec.host_ports =
          edited(spec.host_ports, [&](auto& ports) { std::erase_if(ports, is_sidecars); });
    });
  }

  void drop_foreign_group() {
    using enum GroupDialect;
    const GroupDialect dialect = spec_->group->dialect;
    if (dialect == kNative || dialect == kCoscheduling) return;
    // Kueue has done its part by the time that a pod can be placed.
    if (dialect != kKueue) {
      passed_over_.push_back({fmt::format(
          "is in a group of {}, which `berth run` does not keep together", to_string(dialect))});
    }
    edit([](PodSpec& spec) { spec.group = {}; });
  }

  void follow_numeric_tolerations(bool is_new) {
    if (std::ranges::none_of(*spec_->tolerations, &Toleration::is_numeric)) return;
    constexpr std::string_view kGate = "TaintTolerationComparisonOperators";
    if (is_new) {
      // Admission refuses it, in words that do not name the gate.
      passed_over_.push_back(
          {fmt::format("has a toleration with Gt or Lt, which needs the gate {}", kGate)});
      return;
    }
    note_gate("a toleration with Gt or Lt", kGate);
    edit([](PodSpec& spec) {
      spec.tolerations = edited(spec.tolerations, [](Tolerations& tolerations) {
        std::erase_if(tolerations, std::mem_fn(&Toleration::is_numeric));
      });
    });
  }

  const Features& features_;
  Interned<PodSpec>& spec_;
  bool is_stored_;
  std::vector<Omission> passed_over_;
};

}  // namespace

std::vector<Omission> follow(const Features& features, Pod& pod) {
  return SpecFollower(features, pod.spec, !pod.uid.empty()).run(pod.phase == Phase::kNew);
}

std::vector<Omission> follow(const Features& features, Interned<PodSpec>& spec, bool is_stored) {
  return SpecFollower(features, spec, is_stored).run(!is_stored);
}

}  // namespace berth::kube
