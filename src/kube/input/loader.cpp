#include "kube/input/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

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

bool uses_claims(const PodSpec& spec) {
  return std::ranges::any_of(*spec.mounts, &Mount::has_claim);
}

}  // namespace

Loader::Loader(Symbol default_namespace, Input earlier)
    : decoder_(default_namespace),
      custom_(std::move(default_namespace)),
      input_(std::move(earlier)) {
  if (input_.inventory.knows_storage) knows_storage_ = true;
  for (const auto& [key, workload] : input_.inventory.catalog.all<Workload>()) {
    workloads_ = std::max(workloads_, workload.position.second + 1);
  }
}

void Loader::add(const Kind& kind, Value object) {
  constexpr std::size_t kReportEvery = 4096;
  if (progress_ && ++objects_ % kReportEvery == 0) progress_(objects_);
  try {
    Decoded decoded = decoder_.decode(kind, object);
    if (Pod* pod = std::get_if<Pod>(&decoded)) {
      // Several pods may have one generateName.
      if (pod->name.ends_with('-')) pod->name += std::to_string(input_.inventory.pods.size() + 1);
      input_.inventory.pods.put(std::move(*pod));
    } else if (Node* node = std::get_if<Node>(&decoded)) {
      input_.inventory.nodes.push_back(std::move(*node));
    } else if (Object* other = std::get_if<Object>(&decoded)) {
      if (auto* workload = std::get_if<Workload>(other)) return add(std::move(*workload));
      input_.inventory.catalog.put(std::move(*other));
    }
  } catch (const InputError& error) {
    const std::string name = name_of(object);
    throw InputError(
        fmt::format("{}{}{}: {}", kind.name, name.empty() ? "" : " ", name, error.what()));
  }
}

void Loader::add(Workload workload) {
  Inventory& inventory = input_.inventory;
  workload.position = {inventory.pods.size(), workloads_++};
  if (const auto* known = inventory.catalog.find<Workload>(workload.key())) {
    workload.earlier = known->earlier.value_or(known->pod);
    if (workload.uid.empty()) workload.uid = known->uid;
  }
  inventory.catalog.put(std::move(workload));
}

void Loader::pass_over(Value object) { custom_.take(object); }

void Loader::end_source(bool is_last) {
  for (Workload& workload : custom_.workloads(input_.inventory.catalog, is_last)) {
    add(std::move(workload));
  }
}

Input Loader::finish() && {
  if (input_.inventory.nodes.empty()) {
    throw InputError(
        "the input holds no Node. Add the cluster with another -f: `kubectl get nodes,pods -A -o "
        "json` writes it");
  }
  const Catalog& catalog = input_.inventory.catalog;
  input_.inventory.knows_storage =
      knows_storage_.value_or(!catalog.all<StorageClass>().empty() ||
                              !catalog.all<Volume>().empty() || !catalog.all<Claim>().empty());
  input_.newest = std::max(input_.newest, decoder_.newest());
  end_source(/*is_last=*/true);
  for (Unchecked& gap : custom_.finish(input_.inventory)) note(std::move(gap));
  curb_replicas();
  note_gaps();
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
    return !each.second.claim_templates.empty() || uses_claims(*each.second.pod.spec);
  });
  bool any_other_namespace = false;
  inventory.pods.for_each([&](PodId, const Pod& pod) {
    any_claim = any_claim || (!pod.spec->mounts.empty() && uses_claims(*pod.spec));
    any_other_namespace = any_other_namespace || (saw_dump_ && pod.origin == Origin::kCluster &&
                                                  pod.ns != "default" && pod.ns != "kube-system");
  });
  if (any_claim && !inventory.knows_storage) {
    note({Unchecked::Kind::kVolumes, "",
          "volumes went unchecked: the input holds no StorageClass, PersistentVolume or "
          "PersistentVolumeClaim"});
  }
  if (saw_dump_ && !any_other_namespace) {
    note({Unchecked::Kind::kIncompleteInput, "",
          "this dump has pods of kube-system and default only, so the books may be incomplete. "
          "`kubectl cluster-info dump -A` takes all namespaces"});
  }
}

}  // namespace berth::kube
