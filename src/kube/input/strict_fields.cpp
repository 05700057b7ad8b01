#include "kube/input/strict_fields.h"

#include <absl/container/inlined_vector.h>
#include <fmt/core.h>

#include <cmath>
#include <deque>

#include "base/spelling.h"

namespace berth::kube {
namespace {

// An object of the manifest, or the place for one.
struct TypedObject {
  const ApiType* type;
  Value value;
};

// The path from the object down to the nearest one that has a field of this name.
std::optional<std::string> place_below(const TypedObject& start, std::string_view key) {
  // Further down, only what the manifest has already is a likely place.
  constexpr int kMostAbsentLevels = 1;
  struct Place {
    TypedObject object;
    std::string path;
    int absent_levels = 0;
  };
  std::optional<std::string> absent;
  for (std::deque<Place> places{{start}}; !places.empty(); places.pop_front()) {
    const Place& place = places.front();
    if (place.object.type->fields.contains(key)) {
      if (place.absent_levels == 0) return place.path;
      if (!absent) absent = place.path;
    }
    for (const std::string_view name : place.object.type->keys) {
      const ApiField& field = place.object.type->fields.at(name);
      if (field.type == nullptr) continue;
      const bool is_there = place.object.value.has(name);
      const int absent_levels = place.absent_levels + (is_there ? 0 : 1);
      if (absent_levels > kMostAbsentLevels) continue;
      Value child = is_there ? place.object.value[name] : Value();
      std::string path = fmt::format("{}{}{}", place.path, place.path.empty() ? "" : ".", name);
      if (field.form == ApiField::Form::kList) {
        path += "[]";
        if (child.is(Value::Type::kArray) && child.size() != 0) child = *child.items();
      }
      places.push_back({{field.type, child}, std::move(path), absent_levels});
    }
  }
  return absent;
}

class FieldChecker {
 public:
  FieldChecker(Strictness strictness, bool skips_spec)
      : strictness_(strictness), skips_spec_(skips_spec) {}

  std::vector<Notice> run(Value value, const ApiField& expected) && {
    check(value, expected);
    return std::move(notices_);
  }

 private:
  void check(Value value, const ApiField& field) {
    if (field.form == ApiField::Form::kList) {
      for (const Value item : value.items()) check_one(item, field);
    } else if (field.form == ApiField::Form::kMap) {
      for (const Value::Member& member : value.members()) check_one(member.value, field);
    } else {
      check_one(value, field);
    }
  }

  // Value's accessors throw if it holds another type.
  void check_one(Value value, const ApiField& field) {
    switch (field.holds) {
      case ApiField::Holds::kText: value.string(); break;
      case ApiField::Holds::kBoolean: value.boolean(); break;
      case ApiField::Holds::kInteger:
        if (!value.is(Value::Type::kReal) || std::trunc(value.real()) != value.real()) {
          value.integer();
        }
        break;
      case ApiField::Holds::kAmount:
        if (value.is(Value::Type::kObject) || value.is(Value::Type::kArray)) {
          value.fail("expected an amount (is it indented too far?)");
        }
        break;
      case ApiField::Holds::kObject:
        if (!skips_spec_ || field.type->name != "PodSpec") check_object(value, *field.type);
        break;
      case ApiField::Holds::kAny: break;
    }
  }

  void check_object(Value object, const ApiType& type) {
    around_.push_back({&type, object});
    for (const auto& [key, value] : object.members()) {
      // `kubectl apply` drops a null before the server sees it.
      if (!value) continue;
      const auto found = type.fields.find(key);
      if (found == type.fields.end()) {
        if (is_let_pass(value)) continue;
        value.fail("unknown field" + hint(key));
      }
      if (found->second.release) note_later_field(value, found->second);
      check(value, found->second);
    }
    if (type.name == "PodSpec") note_restart_policies(object);
    around_.pop_back();
  }

  void note_later_field(Value value, const ApiField& field) {
    // hostUsers: true is what every release does.
    if (!field.gate.empty() && value.is(Value::Type::kBoolean) && value.boolean()) return;
    const std::string start =
        fmt::format("{} is a field of Kubernetes {}", value.path(), field.release->str());
    if (field.is_unevaluated) {
      notices_.push_back({start + ", which berth does not evaluate"});
      return;
    }
    notices_.push_back({fmt::format("{}, which this cluster refuses or drops{}{}", start,
                                    field.gate.empty() ? "" : " without the gate ", field.gate),
                        field.release, field.gate});
  }

  // Before there were restart rules, a container had a policy only to be a sidecar.
  void note_restart_policies(Value spec) {
    static const ApiField& rules = find_api_type("Container")->fields.at("restartPolicyRules");
    for (const bool is_init : {true, false}) {
      for (const Value container : spec[is_init ? "initContainers" : "containers"].items()) {
        const Value policy = container["restartPolicy"];
        if (policy && !(is_init && policy.string() == "Always")) note_later_field(policy, rules);
      }
    }
  }

  bool is_let_pass(Value value) const {
    const bool has_entries = value.is(Value::Type::kObject) || value.is(Value::Type::kArray);
    return strictness_ == Strictness::kOpenShift && has_entries && value.size() == 0;
  }

  std::string hint(std::string_view key) const {
    const TypedObject& object = around_.back();
    const std::optional<std::string_view> word = nearest_word(key, object.type->keys);
    // One that is there already is a poor guess.
    if (!word || object.value.has(*word)) {
      if (const std::optional<std::string> place = likely_place(key)) {
        return fmt::format(" (it belongs {})", *place);
      }
    }
    return did_you_mean(word);
  }

  std::optional<std::string> likely_place(std::string_view key) const {
    const bool is_amount = key == "cpu" || key == "memory" || key == "ephemeral-storage";
    if (around_.back().type->name == "ResourceRequirements" &&
        (is_amount || key.find('/') != std::string_view::npos)) {
      return "under requests or limits";
    }
    if (is_amount && around_.back().type->fields.contains("resources")) {
      return "under resources.requests or resources.limits";
    }
    if (const auto below = place_below(around_.back(), key)) return "under " + *below;
    for (auto outer = around_.rbegin() + 1; outer != around_.rend(); ++outer) {
      const std::optional<std::string> below = place_below(*outer, key);
      if (!below) continue;
      const std::string path = outer->value.path();
      if (path.empty() && below->empty()) return "at the top of the object";
      return fmt::format("under {}{}{}", path, path.empty() || below->empty() ? "" : ".", *below);
    }
    return std::nullopt;
  }

  Strictness strictness_;
  bool skips_spec_;
  absl::InlinedVector<TypedObject, 12> around_;
  std::vector<Notice> notices_;
};

}  // namespace

std::vector<Notice> check_fields(Value value, const ApiField& expected, Strictness strictness,
                                 bool skips_spec) {
  return FieldChecker(strictness, skips_spec).run(value, expected);
}

}  // namespace berth::kube
