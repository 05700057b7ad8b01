#include "kube/devices/selection.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "cel/program.h"

namespace berth::kube {
namespace {

constexpr std::array<std::string_view, 1> kVariables{"device"};

cel::Value value_of(const AttributeValue& attribute) {
  switch (attribute.type) {
    case AttributeValue::Type::kInteger: return cel::Value::of(attribute.number);
    case AttributeValue::Type::kBoolean: return cel::Value::of(attribute.number != 0);
    case AttributeValue::Type::kText: return cel::Value::text(attribute.text.str());
    case AttributeValue::Type::kVersion: break;
  }
  return cel::Value::version(attribute.text.str());
}

// Attributes or capacities, as a map for each domain. Any other domain is an empty map.
template <typename Entry, typename ValueOf>
cel::Value by_domain(const std::vector<Entry>& entries, const Symbol& driver, ValueOf value_of) {
  std::map<std::string, cel::Value::Entries> domains;
  for (const Entry& entry : entries) {
    const std::string& name = entry.name.str();
    const std::size_t slash = name.find('/');
    const bool is_bare = slash == std::string::npos;
    domains[is_bare ? driver.str() : name.substr(0, slash)].emplace_back(
        is_bare ? name : name.substr(slash + 1), value_of(entry));
  }
  cel::Value::Entries all;
  for (auto& [domain, own] : domains) all.emplace_back(domain, cel::Value::map(std::move(own)));
  return cel::Value::map(std::move(all), cel::Value::map({}));
}

cel::Value value_of(const Symbol& driver, const Device& device) {
  const auto attribute = [](const DeviceAttribute& each) { return value_of(each.value); };
  const auto capacity = [](const DeviceCapacity& each) { return cel::Value::of(each.amount); };
  return cel::Value::map({{"driver", cel::Value::text(driver.str())},
                          {"allowMultipleAllocations", cel::Value::of(device.is_shareable)},
                          {"attributes", by_domain(device.attributes, driver, attribute)},
                          {"capacity", by_domain(*device.capacities, driver, capacity)}});
}

// All of a device that an expression can tell.
struct DeviceKind {
  Symbol driver;
  bool is_shareable = false;
  std::vector<DeviceAttribute> attributes;
  Interned<std::vector<DeviceCapacity>> capacities;

  BERTH_VALUE(DeviceKind, driver, is_shareable, attributes, capacities)
};

}  // namespace

struct DeviceSelector::State {
  bool reads(const DeviceAttribute& attribute, const Symbol& driver) const {
    return reads_any_attribute || std::ranges::any_of(inputs, [&](const Input& input) {
             return !input.is_capacity && input.name.is(attribute.name, driver);
           });
  }

  void note(const cel::Path& path) {
    const bool is_whole = path.size() == 1;
    const bool is_capacity = !is_whole && path[1] == "capacity";
    const bool is_attribute = !is_whole && path[1] == "attributes";
    reads_capacities |= is_whole || is_capacity;
    reads_any_attribute |= is_whole || (is_attribute && path.size() < 4);
    if (!is_whole && !is_capacity && !is_attribute && path[1] != "driver" &&
        path[1] != "allowMultipleAllocations") {
      refusal = fmt::format("a device has no field {}", path[1]);
    }
    if ((is_capacity || is_attribute) && path.size() >= 4) {
      inputs.push_back({QualifiedName(path[2], path[3]), is_capacity});
    }
  }

  std::optional<cel::Program> program;
  std::string refusal;
  std::vector<Input> inputs;
  bool reads_any_attribute = false;
  bool reads_capacities = false;
  DeviceKind probe;
  absl::flat_hash_map<DeviceKind, Answer> answers;
};

DeviceSelector::DeviceSelector(std::string_view expression) : state_(std::make_unique<State>()) {
  auto compiled = cel::Program::compile(expression, kVariables);
  if (const auto* refusal = std::get_if<cel::Refusal>(&compiled)) {
    state_->refusal = refusal->message;
    return;
  }
  state_->program = std::get<cel::Program>(std::move(compiled));
  for (const cel::Path& path : state_->program->reads()) state_->note(path);
}

DeviceSelector::DeviceSelector(DeviceSelector&&) noexcept = default;
DeviceSelector::~DeviceSelector() = default;

const std::string& DeviceSelector::refusal() const { return state_->refusal; }

const std::vector<DeviceSelector::Input>& DeviceSelector::inputs() const { return state_->inputs; }

bool DeviceSelector::reads_any_attribute() const { return state_->reads_any_attribute; }

const DeviceSelector::Answer& DeviceSelector::ask(const Symbol& driver, const Device& device) {
  // An expression that reads a serial number makes each device a kind.
  constexpr std::size_t kMostKinds = 1024;
  State& state = *state_;
  DeviceKind& kind = state.probe;
  kind.driver = driver;
  kind.is_shareable = device.is_shareable;
  if (state.reads_capacities) kind.capacities = device.capacities;
  kind.attributes.clear();
  for (const DeviceAttribute& attribute : device.attributes) {
    if (state.reads(attribute, driver)) kind.attributes.push_back(attribute);
  }
  if (const auto known = state.answers.find(kind); known != state.answers.end()) {
    return known->second;
  }
  if (state.answers.size() == kMostKinds) state.answers.clear();
  return state.answers[kind] = evaluate(driver, device);
}

DeviceSelector::Answer DeviceSelector::evaluate(const Symbol& driver, const Device& device) const {
  using enum Answer::Kind;
  if (!refusal().empty()) return {kUnsupported, refusal()};
  const std::array variables{value_of(driver, device)};
  const cel::Value result = state_->program->evaluate(variables);
  if (const std::optional<bool> holds = result.as_bool()) return {*holds ? kYes : kNo};
  if (const std::string* error = result.error()) {
    return {result.is_unsupported() ? kUnsupported : kError, *error};
  }
  return {kError, fmt::format("CEL result of type {0} could not be converted to bool: unsupported "
                              "type conversion from '{0}' to bool",
                              result.type_name())};
}

}  // namespace berth::kube
