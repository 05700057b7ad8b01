#include "kube/input/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/input/compute_domain.h"
#include "kube/input/follow_release.h"
#include "kube/input/recognition.h"
#include "kube/input/settle_groups.h"
#include "kube/input/storage_gaps.h"
#include "kube/input/versions.h"

namespace berth::kube {
namespace {

// As far as it can be told: the object may be malformed.
std::string name_of(Value object) {
  const Value metadata = object["metadata"];
  if (!metadata.is(Value::Type::kObject)) return "";
  std::string name;
  for (const char* part : {"namespace", "name"}) {
    if (!metadata[part].is(Value::Type::kString)) continue;
    name += fmt::format("{}{}", name.empty() ? "" : "/", metadata[part].string());
  }
  return name;
}

}  // namespace

Loader::Loader(Symbol default_namespace, Input earlier) : Loader(std::move(default_namespace)) {
  choice_.reset();
  input_ = std::move(earlier);
  follows_pods_ = input_.inventory.pods.size() != 0;
  census_.count_stored(input_.inventory.catalog);
  if (input_.inventory.knows_storage) knows_storage_ = true;
  if (input_.inventory.device_gap.empty()) device_gap_.emplace();
  for (const auto& [key, workload] : input_.inventory.catalog.all<Workload>()) {
    workloads_ = std::max(workloads_, workload.position.second + 1);
  }
}

Loader::Loader(Symbol default_namespace, const Gathered& so_far)
    : Gathered(so_far),
      decoder_(default_namespace),
      custom_(default_namespace),
      default_namespace_(std::move(default_namespace)) {}

Loader Loader::fork() const {
  Loader copy(default_namespace_, static_cast<const Gathered&>(*this));
  copy.input_.newest = std::max(input_.newest, decoder_.newest());
  copy.custom_ = custom_.fork();
  return copy;
}

Decoded Loader::decode(const Kind& kind, Value object) {
  Decoded decoded = decoder_.decode(kind, object);
  unknown_.scan(kind, object, decoded, decoder_);
  return decoded;
}

void Loader::add(const Kind& kind, Value object, Predecoded* early) {
  constexpr std::size_t kReportEvery = 4096;
  if (progress_ && ++objects_ % kReportEvery == 0) progress_(objects_);
  try {
    if (is_leaving_out()) return keep_sample(kind, object);
    has_loose_objects_ |= place_ == Place::kOutside && !kind.api_version.starts_with("metrics.");
    if (early != nullptr) input_.newest = std::max(input_.newest, early->newest);
    Decoded late = early != nullptr ? Decoded() : decode(kind, object);
    Decoded& decoded = early != nullptr ? early->decoded : late;
    if (Pod* pod = std::get_if<Pod>(&decoded)) {
      if (pod->phase == Phase::kNew) security_.take(*pod, object, input_.inventory.catalog);
      add(kind, object, std::move(*pod));
    } else if (Node* node = std::get_if<Node>(&decoded)) {
      const Value kubelet = field_of(object["status"]["nodeInfo"], "kubeletVersion");
      note_version(Version::parse(text_of(kubelet), Version::Source::kKubelet));
      if (choice_) provenance_.take_node(!node->conditions.empty() || is_stored(object));
      if (witness_ != nullptr) witness_->see(kind, {{}, node->name}, object);
      input_.inventory.nodes.push_back(std::move(*node));
    } else if (Object* other = std::get_if<Object>(&decoded)) {
      add(kind, object, std::move(*other));
    }
  } catch (const InputError& error) {
    const std::string name = name_of(object);
    const auto* const of_field = dynamic_cast<const FieldError*>(&error);
    throw FieldError(
        fmt::format("{}{}{}: {}", kind.name, name.empty() ? "" : " ", name, error.what()),
        of_field != nullptr ? of_field->path : "");
  }
}

void Loader::add(const Kind& kind, Value json, Pod&& pod) {
  std::vector<Pod>& released = input_.release.pods;
  // Several pods may have one generateName.
  if (pod.name.ends_with('-')) {
    pod.name += std::to_string(input_.inventory.pods.size() + released.size() + 1);
  }
  if (witness_ != nullptr) witness_->see(kind, {pod.ns, Symbol(pod.name)}, json);
  if (reads_release_) return released.push_back(std::move(pod));
  const PodId id = input_.inventory.pods.put(std::move(pod));
  provenance_.take_pod(id, input_.inventory.pods[id]);
}

bool Loader::is_applied(Value object) const {
  const Value status = object["status"];
  const bool has_status = status.is(Value::Type::kObject) && status.size() != 0;
  return reads_release_ || (!is_stored(object) && !has_status);
}

void Loader::add(const Kind& kind, Value json, Object object) {
  auto* workload = std::get_if<Workload>(&object);
  const Name name = std::visit([](const auto& each) { return each.name; }, object);
  const bool applies = is_applied(json);
  if (witness_ != nullptr) witness_->see(kind, key_of(object), json);
  if (workload == nullptr && applies) {
    std::string refusal = carry_over(input_.inventory.catalog, object);
    if (reads_release_) input_.release.others[reference_to(kind.name, name)] = std::move(refusal);
  }
  if (kind.namespaced && kind.name != "Event" && kind.name != "PodMetrics" &&
      kind.name != "ResourceClaim") {
    const auto* claim = std::get_if<Claim>(&object);
    QuotaAmounts cost;
    if (claim != nullptr) cost = quota_cost(*claim);
    if (const auto* service = std::get_if<Service>(&object)) cost = service->cost;
    census_.count(kind.name, kind.api_version, name, applies, std::move(cost));
  }
  devices_.take(object, /*is_stored=*/!applies);
  if (workload != nullptr && applies) security_.take(*workload, json);
  if (workload != nullptr) return add(std::move(*workload));
  std::optional<Object> earlier = input_.inventory.catalog.put(std::move(object));
  if (auto* sample = earlier ? std::get_if<PodMetrics>(&*earlier) : nullptr) {
    input_.earlier_usage.push_back(std::move(*sample));
  }
}

void Loader::keep_sample(const Kind& kind, Value object) {
  if (kind.name != "PodMetrics") return;
  const Decoded sample = Decoder(default_namespace_).decode(kind, object);
  input_.earlier_usage.push_back(std::get<PodMetrics>(std::get<Object>(sample)));
}

void Loader::add(Workload workload) {
  Inventory& inventory = input_.inventory;
  workload.position = {inventory.pods.size(), workloads_++};
  if (const auto* known = inventory.catalog.find<Workload>(workload.key())) {
    carry_over(*known, workload, /*exists=*/known->observed || reads_release_);
  } else {
    // `kubectl get -o yaml`, an edit, and then the file beside a dump of the pods.
    workload.may_be_edited = workload.observed && follows_pods_ && workload.custom_kind.empty() &&
                             workload.strategy.type != UpdateStrategy::Type::kOnDelete &&
                             !workload.strategy.paused;
  }
  std::vector<Name>& released = input_.release.workloads;
  if (reads_release_ && std::ranges::count(released, workload.key()) == 0) {
    released.push_back(workload.key());
  }
  inventory.catalog.put(std::move(workload));
}

void Loader::pass_over(Value object) {
  if (is_leaving_out()) return;
  has_loose_objects_ |= place_ == Place::kOutside;
  custom_.take(object);
  const Value metadata = object["metadata"];
  if (!metadata.is(Value::Type::kObject) || !metadata["name"].is(Value::Type::kString)) return;
  const Value ns = metadata["namespace"];
  const Name name{ns.is(Value::Type::kString) ? Symbol(ns.string()) : default_namespace_,
                  Symbol(metadata["name"].string())};
  const std::string_view kind = object["kind"].string();
  const CustomKind* custom = witness_ != nullptr ? custom_.kind_of(object) : nullptr;
  if (custom != nullptr) witness_->see(*custom, name, object);
  if (auto generated = template_of_compute_domain(object, name.ns)) {
    Catalog& catalog = input_.inventory.catalog;
    if (catalog.find<ResourceClaimTemplate>(generated->name) == nullptr) catalog.put(*generated);
  }
  if (kind == "ScaledObject" && is_applied(object)) {
    note({Unchecked::Kind::kAutoscaler, reference_to(kind, name),
          reference_to(kind, name) +
              " makes KEDA set a number of replicas, which berth does not follow"});
  }
  census_.count(kind, object["apiVersion"].string(), name, is_applied(object));
  if (reads_release_) input_.release.others.try_emplace(reference_to(kind, name));
}

void Loader::end_source(bool is_last) {
  for (Workload& workload : custom_.workloads(input_.inventory.catalog, is_last, reads_release_)) {
    add(std::move(workload));
  }
  follows_pods_ = input_.inventory.pods.size() != 0;
  provenance_.end_source();
}

void Loader::end_file(const std::string& name) {
  if (auto doubt = provenance_.end_file(name, input_.inventory)) note(std::move(*doubt));
}

// Merged, two snapshots would count pods that never ran at the same time.
void Loader::begin_snapshot(const std::string& name, std::optional<Timestamp> time) {
  if (reads_release_ || !choice_) return;
  Moment moment{name, time};
  if (moment_ && time && time < moment_->time) {
    left_out_.push_back(moment.str());
    place_ = Place::kInOlderSnapshot;
    return;
  }
  if (moment_ && has_loose_objects_) {
    throw InputError(fmt::format(
        "this snapshot and {} are of two moments. berth takes the newer one, but only if the "
        "snapshots come before all other files",
        moment_->name));
  }
  if (moment_) {
    left_out_.push_back(moment_->str());
    start_over();
  }
  moment_ = std::move(moment);
  place_ = Place::kInSnapshot;
}

void Loader::end_snapshot() { place_ = Place::kOutside; }

void Loader::start_over() {
  Loader fresh(default_namespace_);
  fresh.progress_ = progress_;
  fresh.choice_ = choice_;
  fresh.custom_.use_table_of(custom_);
  fresh.witness_ = witness_;
  fresh.left_out_ = std::move(left_out_);
  fresh.input_.earlier_usage = std::move(input_.earlier_usage);
  for (const auto& [name, sample] : input_.inventory.catalog.all<PodMetrics>()) {
    fresh.input_.earlier_usage.push_back(sample);
  }
  *this = std::move(fresh);
  if (witness_ != nullptr) witness_->forget();
}

void Loader::note_moments() {
  if (left_out_.empty()) return;
  input_.has_left_out_snapshots = true;
  note({Unchecked::Kind::kTwoMoments, "",
        fmt::format("the input shows the cluster at {} moments, so berth takes the newest, {}, and "
                    "leaves out {}. `berth diff` compares two snapshots",
                    left_out_.size() == 1 ? "two" : std::to_string(left_out_.size() + 1),
                    moment_->str(), list_some(left_out_, 3))});
}

void Loader::begin_release() {
  end_source(/*is_last=*/true);
  settle_storage();
  census_.take_as_stored();
  reads_release_ = true;
}

void Loader::note(Unchecked gap) {
  // The warnings of a server and of a snapshot are plain texts, without a kind.
  if (gap.message.starts_with("no NodeMetrics") || gap.message.starts_with("no PodMetrics")) {
    gap.kind = Unchecked::Kind::kMetrics;
  }
  input_.unchecked.push_back(std::move(gap));
}

void Loader::settle_features() {
  Features& features = input_.inventory.features;
  if (choice_) {
    devices_.add_gates(*choice_);
    features = Features(*choice_, version_);
  }
  // A group is honoured whatever the release, so one of its many pods can speak for all.
  std::set<std::string_view> said_of_members;
  for (const auto& [object, notice] : notices_) {
    const bool is_of_member = notice.sentence.starts_with("spec.schedulingGroup ") ||
                              notice.sentence.starts_with("spec.workloadRef ");
    if (is_of_member && !said_of_members.insert(notice.sentence).second) continue;
    bool holds = !notice.unless_from || !features.stated.includes(*notice.unless_from);
    if (choice_ && choice_->gates.contains(notice.gate)) {
      holds = !choice_->gates.find(notice.gate)->second;
    }
    if (holds) {
      note({Unchecked::Kind::kField, object, fmt::format("{}: {}", object, notice.sentence)});
    }
  }
  for (Unchecked& gap : follow_release(input_.inventory, input_.release.pods)) note(std::move(gap));
  for (const Unchecked& field : unknown_.found()) note(field);
}

// What the input shows of the cluster's storage. A manifest's own claim shows nothing.
void Loader::settle_storage() {
  if (knows_storage_) return;
  const Catalog& catalog = input_.inventory.catalog;
  lacks_classes_ = catalog.all<StorageClass>().empty() && catalog.all<Volume>().empty();
  knows_storage_ =
      !lacks_classes_ || std::ranges::any_of(catalog.all<Claim>(),
                                             [](const auto& each) { return !each.second.is_new; });
}

Input Loader::finish() && {
  // A live cluster may well have none for a while.
  if (input_.inventory.nodes.empty() && choice_) {
    throw InputError(
        "the input holds no Node. Add the cluster with --live, or with another -f: `kubectl get "
        "nodes,pods -A -o json` writes it");
  }
  input_.newest = std::max(input_.newest, decoder_.newest());
  end_source(/*is_last=*/true);
  for (Unchecked& gap : custom_.finish(input_.inventory)) note(std::move(gap));
  settle_features();
  for (Unchecked& gap : settle_groups(input_.inventory)) note(std::move(gap));
  settle_storage();
  input_.inventory.knows_storage = *knows_storage_;
  input_.inventory.device_gap = device_gap_ ? *device_gap_ : devices_.find_gap(input_.inventory);
  for (Unchecked& doubt : devices_.doubts(input_.inventory)) note(std::move(doubt));
  if (*knows_storage_ && lacks_classes_) suppose_storage_classes(input_.inventory);
  find_edited_deployments(input_.inventory.catalog);
  census_.settle(input_.inventory.catalog);
  for (Unchecked& doubt : security_.enforce(input_.inventory)) note(std::move(doubt));
  curb_replicas();
  note_gaps();
  note_moments();
  input_.sketched_nodes = provenance_.sketched_nodes(input_.inventory);
  return std::move(input_);
}

// Anybody can scale a workload to billions, and that must not end all questions about its cluster.
void Loader::curb_replicas() {
  constexpr std::int64_t kMostNewPods = 10'000;
  Catalog& catalog = input_.inventory.catalog;
  std::int64_t total = 0;
  std::vector<Workload> large;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (!workload.observed || workload.most_new_pods || workload.replicas <= kMostNewPods) continue;
    if (catalog.find(workload.name.ns, *workload.controller) != nullptr) continue;
    total += workload.replicas;
    large.push_back(workload);
  }
  if (total <= kMaxReplicas) return;
  for (Workload& workload : large) {
    note({Unchecked::Kind::kReplicas, workload.reference(),
          fmt::format("{} wants {} replicas, which is past the limit: only the first {} that it "
                      "lacks are counted",
                      workload.reference(), workload.replicas, kMostNewPods)});
    workload.most_new_pods = kMostNewPods;
    catalog.put(std::move(workload));
  }
}

void Loader::note_gaps() {
  for (const auto& [key, workload] : input_.inventory.catalog.all<Workload>()) {
    if (workload.flaw.empty()) continue;
    note({Unchecked::Kind::kReplicas, workload.reference(),
          fmt::format("{} can make no pod, nor replace one: {}", workload.reference(),
                      workload.flaw)});
  }
  const Inventory& inventory = input_.inventory;
  bool any_claim = std::ranges::any_of(inventory.catalog.all<Workload>(), [](const auto& each) {
    return !each.second.claim_templates.empty() || each.second.pod.spec->has_claims();
  });
  bool any_other_namespace = false;
  inventory.pods.for_each([&](PodId, const Pod& pod) {
    any_claim = any_claim || pod.spec->has_claims();
    any_other_namespace = any_other_namespace || (saw_dump_ && pod.origin == Origin::kCluster &&
                                                  pod.ns != "default" && pod.ns != "kube-system");
  });
  if (any_claim && (!inventory.knows_storage || lacks_classes_)) {
    note({Unchecked::Kind::kVolumes, "",
          "volumes went unchecked: the input holds none of the cluster's StorageClasses and "
          "PersistentVolumes"});
  }
  if (saw_dump_ && !any_other_namespace) {
    note({Unchecked::Kind::kIncompleteInput, "",
          "this dump has pods of kube-system and default only, so the books may be incomplete. "
          "`kubectl cluster-info dump -A` takes all namespaces"});
  }
}

}  // namespace berth::kube
