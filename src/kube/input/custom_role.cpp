#include "kube/input/custom_role.h"

#include <fmt/core.h>

#include "document/writer.h"
#include "kube/input/allowed_keys.h"
#include "kube/input/recognition.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// For a workload whose own template is not known, or not yet.
void write_empty_template(Writer& writer) {
  JsonParser parser;
  writer.field("template",
               parser.parse(R"({"spec": {"containers": [{"name": "main", "image": "unknown"}]}})"));
}

// Decodes a built-in workload that has the object's metadata and these fields in its spec.
template <typename SpecFields>
Workload decode_like(WorkloadKind kind, Value object, Decoder& decoder, SpecFields spec_fields) {
  Writer writer;
  writer.object([&] {
    writer.field("metadata", object.require("metadata")).key("spec").object([&] {
      spec_fields(writer);
    });
  });
  JsonParser parser;
  Decoded decoded = decoder.decode(*find_kind(to_string(kind), ""), parser.parse(writer.take()));
  Workload workload = std::get<Workload>(std::get<Object>(std::move(decoded)));
  workload.custom_kind = Symbol(object["kind"].string());
  workload.observed = !is_new(object);
  return workload;
}

}  // namespace

void check_role_keys(Value role) {
  allow_only_keys(role, {"name", "like", "labels", "onlyPods", "podStem", "templateFrom",
                         "autoscaled", "approximate", "approximateUpdate", "spec"});
}

CustomRole decode_role(Value role, Value object, Decoder& decoder) {
  check_role_keys(role);
  const std::optional<WorkloadKind> like = parse_workload_kind(role.require("like").string());
  if (!like) role["like"].fail("expected a kind of workload, such as StatefulSet");
  const Value source = role["templateFrom"];
  CustomRole result{.only_pods = decode_selector(role["onlyPods"]).value_or(Selector()),
                    .is_autoscaled = role["autoscaled"].boolean(),
                    .approximate = std::string(role["approximate"].string()),
                    .approximate_update = std::string(role["approximateUpdate"].string())};
  Workload& workload = result.workload;
  workload = decode_like(*like, object, decoder, [&](Writer& writer) {
    for (const auto& [key, value] : role["spec"].members()) writer.field(key, value);
    if (source) write_empty_template(writer);
  });
  // The API server's rules hold only for a spec that the table passes on whole.
  if (role["labels"] || source || *like != WorkloadKind::kDeployment) workload.refusal.clear();
  result.owner = workload.name.name;
  if (const Value name = role["name"]) {
    workload.name.name = Symbol(fmt::format("{}-{}", result.owner.str(), name.string()));
  }
  workload.pod_stem = symbol(role["podStem"]);
  if (const Labels labels = decode_labels(role["labels"]); !labels.empty()) {
    workload.selector = Selector::from_labels(labels);
    workload.pod.labels = edited(workload.pod.labels, [&](Labels& all) {
      for (const auto& [key, value] : labels) all.set(key, value);
    });
  }
  if (source) {
    result.template_from = workload_key(source.require("kind").string(),
                                        {workload.name.ns, symbol(source.require("name"))});
  }
  return result;
}

Workload unsupported_workload(Value object, const std::string& why, Decoder& decoder) {
  Workload workload = decode_like(WorkloadKind::kReplicaSet, object, decoder, write_empty_template);
  workload.pod.spec =
      respec(workload.pod.spec, [&](PodSpec& spec) { spec.unsupported = Symbol(why); });
  workload.states_replicas = true;
  return workload;
}

}  // namespace berth::kube
