#include "kube/saving/merge.h"

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace berth::kube {
namespace {

// YAML's merge key repeats keys, and the last of each counts.
absl::InlinedVector<Value::Member, 8> last_of_each_key(Value object) {
  constexpr std::size_t kFew = 16;
  absl::InlinedVector<Value::Member, 8> members;
  for (const Value::Member& member : object.members()) members.push_back(member);
  absl::flat_hash_set<std::string_view> later;
  auto first_kept = members.end();
  for (auto member = members.end(); member != members.begin();) {
    --member;
    const bool is_last =
        members.size() <= kFew
            ? std::ranges::count(first_kept, members.end(), member->key, &Value::Member::key) == 0
            : later.insert(member->key).second;
    if (is_last) *--first_kept = *member;
  }
  members.erase(members.begin(), first_kept);
  return members;
}

Value container_named(Value containers, Value container) {
  for (const Value each : containers.items()) {
    if (each["name"].string() == container["name"].string()) return each;
  }
  return {};
}

void write_merged(Writer& writer, std::string_view key, Value own, Value patch) {
  const bool is_by_name = key == "containers" || key == "initContainers";
  if (own.is(Value::Type::kObject) && (!patch || patch.is(Value::Type::kObject))) {
    writer.object([&] { write_merged_fields(writer, own, patch); });
  } else if (own.is(Value::Type::kArray) && (!patch || is_by_name)) {
    writer.begin_array();
    for (const Value each : own.items()) {
      write_merged(writer, "", each, container_named(patch, each));
    }
    writer.end_array();
  } else {
    writer.value(patch ? patch : own);
  }
}

}  // namespace

void write_merged_fields(Writer& writer, Value object, Value patch) {
  for (const auto& [key, own] : last_of_each_key(object)) {
    write_merged(writer.key(key), key, own, patch[key]);
  }
  for (const auto& [key, added] : patch.members()) {
    const bool says_nothing = added.is(Value::Type::kObject) && added.size() == 0;
    if (!object.has(key) && !says_nothing) writer.field(key, added);
  }
}

}  // namespace berth::kube
