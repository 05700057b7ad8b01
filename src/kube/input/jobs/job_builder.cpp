#include "kube/input/jobs/job_builder.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/text.h"
#include "document/writer.h"
#include "kube/input/expression.h"
#include "kube/input/recognition.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

// Each costs about as much as reading a workload.
constexpr std::size_t kMostRoles = 20'000;
constexpr std::int64_t kMostJobPods = 200'000;

void write_pairs(Writer& writer, const std::vector<std::pair<std::string, std::string>>& pairs) {
  for (const auto& [key, value] : pairs) writer.field(key, value);
}

}  // namespace

JobBuilder::JobBuilder(Value object, Value parent, const Catalog& catalog, Decoder& decoder)
    : object_(object),
      parent_(parent),
      catalog_(catalog),
      decoder_(decoder),
      name_{namespace_in(object, decoder.default_namespace()), Symbol(name_in(object))} {}

std::string JobBuilder::template_for(const Pods& pods) const {
  pods.pod_template.require("spec");
  Writer added;
  added.begin_object().key("metadata").begin_object().key("labels").object([&] {
    write_pairs(added, pods.selector);
    write_pairs(added, pods.labels);
  });
  std::string json = merge_json(pods.pod_template.json(), added.end_object().end_object().take());
  for (const std::string& patch : pods.patches) json = merge_json(json, patch);
  return json;
}

CustomRole& JobBuilder::add(const Pods& pods) {
  pods_ += pods.count;
  if (roles_.size() == kMostRoles || pods_ > kMostJobPods) {
    throw InputError(fmt::format("it is past the limit of {} pods or {} replicas in one job",
                                 kMostJobPods, kMostRoles));
  }
  Writer role;
  role.object([&] {
    role.field("name", pods.name).field("like", pods.is_serving ? "StatefulSet" : "Job");
    role.key("labels").object([&] { write_pairs(role, pods.selector); });
    role.key("spec").object([&] {
      role.key("template").json(template_for(pods));
      role.field(pods.is_serving ? "replicas" : "parallelism", pods.count);
      role.field("suspend", is_suspended_).field("podManagementPolicy", "Parallel");
      role.field("volumeClaimTemplates", pods.claim_templates);
      if (!pods.job_spec || restarts_) {
        role.field("backoffLimit", std::numeric_limits<std::int32_t>::max());
        return;
      }
      for (const char* key :
           {"backoffLimit", "backoffLimitPerIndex", "podFailurePolicy", "podReplacementPolicy"}) {
        role.field(key, pods.job_spec[key]);
      }
    });
  });
  JsonParser parser;
  CustomRole& made = roles_.emplace_back(decode_role(parser.parse(role.take()), object_, decoder_));
  made.telling_label = {Symbol(pods.selector.front().first), Symbol(pods.selector.front().second)};
  made.has_own_job = static_cast<bool>(pods.job_spec);
  Workload& workload = made.workload;
  workload.pod_stem = pods.stem.empty() ? workload.name.name : Symbol(pods.stem);
  workload.first_ordinal = pods.first_ordinal;
  JobRole numbering{.job = name_.name, .is_numbered = pods.is_numbered};
  for (std::int64_t i = 0; i < pods.count; ++i) {
    Labels& labels = numbering.variations.emplace_back().labels;
    for (const std::string& key : pods.index_labels) {
      labels.set(Symbol(key), Symbol(std::to_string(pods.first_ordinal + i)));
    }
  }
  workload.role = intern(std::move(numbering));
  if (!pods.is_serving) made.approximate_update = "berth leaves the pods that it has as they are";
  return made;
}

void JobBuilder::approximate(std::string what) {
  if (std::ranges::count(approximate_, what) == 0) approximate_.push_back(std::move(what));
}

void JobBuilder::know_only(Value fields, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : fields.members()) {
    if (value && std::ranges::count(known, key) == 0) {
      approximate("berth does not evaluate " + value.path());
    }
  }
}

std::optional<GroupDialect> JobBuilder::gang_scheduler() const {
  for (const CustomRole& role : roles_) {
    const Symbol& scheduler = role.workload.pod.spec->scheduler_name;
    if (scheduler == "volcano") return GroupDialect::kVolcano;
    if (scheduler == "kai-scheduler") return GroupDialect::kKai;
    if (scheduler == "scheduler-plugins-scheduler" || scheduler == "koord-scheduler") {
      return GroupDialect::kCoscheduling;
    }
  }
  return std::nullopt;
}

GroupRules JobBuilder::plain_rules(GroupDialect dialect) const {
  const Value metadata = object_["metadata"];
  if (dialect == GroupDialect::kKai) return implied_kai_rules(metadata);
  if (dialect != GroupDialect::kVolcano) return {};
  Value queue = metadata["annotations"]["scheduling.volcano.sh/queue-name"];
  if (!queue) queue = metadata["labels"]["volcano.sh/queue-name"];
  return {.queue = Symbol(queue ? queue.string() : kVolcanoQueue)};
}

void JobBuilder::form_group(std::span<CustomRole> roles, GroupDialect dialect,
                            std::string_view name, const GroupRules& rules) {
  for (CustomRole& role : roles) {
    Interned<PodSpec>& spec = role.workload.pod.spec;
    if (!spec->group.empty() && !spec->group->implied) continue;
    spec = respec(spec, [&](PodSpec& changed) {
      changed.group = edited(changed.group, [&](Membership& membership) {
        membership.join(dialect, name);
        membership.implied = intern(rules);
      });
    });
  }
}

void JobBuilder::extend_kueue_group(std::span<CustomRole> roles) {
  const auto asking = std::ranges::find_if(roles, [](const CustomRole& role) {
    return role.workload.pod.spec->group->dialect == GroupDialect::kKueue;
  });
  if (asking == roles.end()) return;
  const Membership membership = *asking->workload.pod.spec->group;
  form_group(roles, GroupDialect::kKueue, membership.name.str(), **membership.implied);
}

std::vector<CustomRole> JobBuilder::finish() && {
  for (CustomRole& role : roles_) role.approximate = join(approximate_, ", and ");
  return std::move(roles_);
}

void edit_membership(CustomRole& role, const std::function<void(Membership&)>& edit) {
  Interned<PodSpec>& spec = role.workload.pod.spec;
  if (spec->group.empty()) return;
  spec = respec(spec,
                [&](PodSpec& changed) { changed.group = edited(changed.group, std::cref(edit)); });
}

// The operators give these terms to the first pod, and send the others after it by a node selector.
void make_exclusive(CustomRole& role, const Symbol& level, const Symbol& label, Selector rivals) {
  const Selector labelled{{{label, Operator::kExists}}};
  rivals.require_all(labelled.requirements);
  const auto term = [&](AffinityTerm::Kind kind, const Selector& whom, LabelKeys keys) {
    return AffinityTerm{.kind = kind,
                        .topology_key = level,
                        .query = intern(PodQuery{.labels = whom, .namespace_selector = Selector()}),
                        .label_keys = intern(std::move(keys))};
  };
  Interned<PodSpec>& spec = role.workload.pod.spec;
  spec = respec(spec, [&](PodSpec& changed) {
    changed.pod_affinity = edited(changed.pod_affinity, [&](PodAffinity& terms) {
      terms.push_back(term(AffinityTerm::Kind::kRequired, labelled, {.same = {label}}));
      terms.push_back(term(AffinityTerm::Kind::kForbidden, rivals, {.different = {label}}));
    });
  });
}

std::string hashed_key(std::string_view first, std::string_view second) {
  const std::string text = fmt::format("{}/{}", first, second);
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

bool has_final_condition(Value object) {
  for (const Value condition : object["status"]["conditions"].items()) {
    const std::string_view type = condition["type"].string();
    const bool is_final = type.starts_with("Complete") || type == "Succeeded" || type == "Failed";
    if (is_final && condition["status"].string() == "True") return true;
  }
  return false;
}

}  // namespace berth::kube
