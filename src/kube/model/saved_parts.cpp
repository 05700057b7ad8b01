#include "kube/model/saved_parts.h"

#include <limits>

#include "kube/model/decoding.h"
#include "kube/model/encoding.h"

namespace berth::kube {
namespace {

void write_confinement(Writer& writer, const Confinement& confinement) {
  write_text(writer, "required", confinement.required);
  write_text(writer, "preferred", confinement.preferred);
  write_text(writer, "topology", confinement.topology);
}

Confinement decode_saved_confinement(Value holder) {
  return {symbol(holder["required"]), symbol(holder["preferred"]), symbol(holder["topology"])};
}

void write_group_parts(Writer& writer, std::span<const GroupPart> parts) {
  write_objects(writer, "parts", parts, [&](const GroupPart& part) {
    write_text(writer, "name", part.name);
    write_text(writer, "parent", part.parent);
    writer.field("minCount", part.min_count).field("slice", part.slice);
    write_confinement(writer, part.confinement);
    write_selector(writer, "selector", part.selector);
    write_texts(writer, "splitBy", part.split_by);
  });
}

std::vector<GroupPart> decode_saved_group_parts(Value holder) {
  std::vector<GroupPart> parts;
  for (const Value part : holder["parts"].items()) {
    parts.push_back({symbol(part["name"]), symbol(part["parent"]),
                     decode_int32(part["minCount"], 0), decode_saved_confinement(part),
                     decode_int32(part["slice"], 0), decode_selector(part["selector"]),
                     decode_symbols(part["splitBy"])});
  }
  return parts;
}

void write_group_rules(Writer& writer, const GroupRules& rules) {
  writer.field("minCount", rules.min_count).field("priority", rules.priority);
  write_confinement(writer, rules.confinement);
  write_group_parts(writer, rules.parts);
  write_quantities(writer, "minResources", rules.min_resources);
  writer.field("goesWhole", rules.goes_whole).field("mayPreempt", rules.may_preempt);
  writer.field("isUniform", rules.is_uniform);
  write_text(writer, "priorityClass", rules.priority_class);
  write_text(writer, "queue", rules.queue);
  write_texts(writer, "unchecked", rules.unchecked);
  write_text(writer, "unsupported", rules.unsupported);
}

GroupRules decode_saved_rules(Value saved) {
  GroupRules rules{.confinement = decode_saved_confinement(saved),
                   .parts = decode_saved_group_parts(saved),
                   .min_resources = to_amounts(decode_resources(saved["minResources"])),
                   .goes_whole = saved["goesWhole"].boolean(),
                   .may_preempt = saved["mayPreempt"].boolean(true),
                   .is_uniform = saved["isUniform"].boolean(),
                   .priority_class = symbol(saved["priorityClass"]),
                   .queue = symbol(saved["queue"]),
                   .unchecked = decode_symbols(saved["unchecked"]),
                   .unsupported = symbol(saved["unsupported"])};
  if (const Value count = saved["minCount"]) rules.min_count = decode_int32(count, 0);
  if (const Value priority = saved["priority"]) {
    rules.priority = decode_int32(priority, std::numeric_limits<std::int32_t>::min());
  }
  return rules;
}

// In the order of GroupDialect. Saved results have these names, so they never change.
const std::initializer_list<std::string_view> kSavedDialects{
    "native", "coscheduling", "old-coscheduling", "volcano", "kai", "kueue"};

void write_membership(Writer& writer, const Membership& group) {
  writer.field("dialect", std::data(kSavedDialects)[static_cast<std::size_t>(group.dialect)]);
  write_text(writer, "name", group.name);
  write_text(writer, "key", group.key);
  write_text(writer, "object", group.object);
  write_text(writer, "entry", group.entry);
  write_text(writer, "part", group.part);
  write_group_parts(writer, group.own_parts);
  if (!group.implied) return;
  writer.key("rules").object([&] { write_group_rules(writer, **group.implied); });
}

Membership decode_saved_membership(Value saved) {
  Membership group{static_cast<GroupDialect>(decode_choice(saved["dialect"], kSavedDialects)),
                   symbol(saved.require("name")),
                   symbol(saved.require("key")),
                   symbol(saved["object"]),
                   symbol(saved["entry"]),
                   symbol(saved["part"]),
                   decode_saved_group_parts(saved)};
  if (const Value rules = saved["rules"]) group.implied = intern(decode_saved_rules(rules));
  return group;
}

}  // namespace

void write_saved_parts(Writer& writer, const PodSpec& spec) {
  std::vector<Mount> disks = *spec.mounts;
  std::erase_if(disks, [](const Mount& mount) { return mount.has_claim(); });
  if (disks.empty() && spec.group.empty() && spec.unsupported.empty() && spec.needs == 0) return;
  writer.key(kSavedPartsKey).object([&] {
    write_objects(writer, "disks", disks, [&](const Mount& disk) {
      writer.field("name", disk.name.str()).field("readOnly", disk.read_only);
      write_text(writer, "driver", disk.driver);
    });
    if (!spec.group.empty()) {
      writer.key("group").object([&] { write_membership(writer, *spec.group); });
    }
    write_text(writer, "unsupported", spec.unsupported);
    write_node_features(writer, "needs", spec.needs);
  });
}

void decode_saved_parts(Value parts, PodSpec& spec) {
  spec.mounts = edited(spec.mounts, [&](std::vector<Mount>& mounts) {
    for (const Value disk : parts["disks"].items()) {
      mounts.push_back({.kind = disk["driver"] ? Mount::Kind::kAttached : Mount::Kind::kDisk,
                        .name = symbol(disk["name"]),
                        .read_only = disk["readOnly"].boolean(),
                        .driver = symbol(disk["driver"])});
    }
  });
  const Value group = parts["group"];
  spec.group = group ? intern(decode_saved_membership(group)) : Interned<Membership>();
  spec.unsupported = symbol(parts["unsupported"]);
  spec.needs = decode_node_features(parts["needs"]);
}

}  // namespace berth::kube
