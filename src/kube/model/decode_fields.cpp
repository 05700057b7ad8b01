// The types that many kinds have fields of.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// "512MB" and "1gi" are near misses, and so is "500mm" of cpu.
std::string quantity_hint(std::string_view text, bool is_cpu) {
  const std::size_t digits = text.find_first_not_of("0123456789.");
  if (digits == 0 || digits == std::string_view::npos) return "";
  const std::string_view suffix = trim(text.substr(digits));
  const char letter = suffix.empty() ? ' ' : absl::ascii_toupper(suffix[0]);
  if (is_cpu && letter != 'M') return "";
  const std::string meant =
      std::string(text.substr(0, digits)) + (is_cpu ? "m" : std::string{letter, 'i'});
  return Quantity::parse(meant) ? fmt::format(" (did you mean {}?)", meant) : "";
}

Requirement decode_requirement(Value expression) {
  Requirement requirement{
      .key = symbol(expression.require("key")),
      .op = static_cast<Operator>(decode_choice(
          expression.require("operator"), {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"})),
      .values = decode_symbols(expression["values"]),
  };
  const bool compares = requirement.op == Operator::kGt || requirement.op == Operator::kLt;
  const bool lists = requirement.op == Operator::kIn || requirement.op == Operator::kNotIn;
  if (compares && requirement.values.size() != 1) expression.fail("Gt and Lt take one value");
  if (lists && requirement.values.empty()) expression.fail("In and NotIn need values");
  return requirement;
}

void add_expressions(Value list, Selector& selector) {
  std::vector<Requirement> requirements;
  for (const Value each : list.items()) requirements.push_back(decode_requirement(each));
  selector.require_all(std::move(requirements));
}

}  // namespace

Name Decoding::name(Value object, bool namespaced) {
  const Value metadata = object.require("metadata");
  saw(metadata["creationTimestamp"]);
  // Manifests for `kubectl create` may leave the end of the name to the server.
  const Value prefix = metadata["generateName"];
  const Value own = prefix && !metadata["name"] ? prefix : metadata.require("name");
  if (own.string().empty()) own.fail("the name is empty");
  if (!namespaced) return {{}, symbol(own)};
  const Symbol ns = symbol(metadata["namespace"]);
  return {ns.empty() ? default_namespace : ns, symbol(own)};
}

Interned<Labels> Decoding::labels(Value map) {
  if (!map) return {};
  return known_labels.get(map, "", [&] { return intern(decode_labels(map)); });
}

std::optional<Timestamp> Decoding::time(Value text) {
  if (!text) return std::nullopt;
  const std::optional<Timestamp> parsed = parse_timestamp(text.string());
  if (!parsed) text.fail(fmt::format("{} is not a time like 2025-03-04T10:06:30Z", text.json()));
  return parsed;
}

void Decoding::bear(const UnknownError& error) {
  if (!is_stored) throw error;
  unknown.emplace_back(error.what());
}

void Decoding::saw(Value time_text) {
  // Such a time only hints at the present, so one in another form is no fault.
  if (const std::optional<Timestamp> moment = parse_timestamp(time_text.string())) saw(*moment);
}

void Decoding::saw(Timestamp moment) { newest = std::max(newest.value_or(moment), moment); }

std::vector<Symbol> decode_symbols(Value list) {
  std::vector<Symbol> symbols;
  for (const Value item : list.items()) symbols.push_back(symbol(item));
  return symbols;
}

std::int32_t decode_int32(Value number, std::int32_t least, std::int32_t absent) {
  constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();
  const std::int64_t value = number.integer(absent);
  if (number && (value < least || value > kMost)) {
    number.fail(fmt::format("{} is not between {} and {}", value, least, kMost));
  }
  return static_cast<std::int32_t>(value);
}

std::size_t decode_choice(Value text, std::initializer_list<std::string_view> choices) {
  const auto* const found = std::ranges::find(choices, text.string());
  if (found != choices.end()) return found - choices.begin();
  std::vector<std::string> named(choices.begin(), choices.end());
  std::erase(named, "");
  throw UnknownError(text,
                     fmt::format("\"{}\" is not one of {}", text.string(), join(named, ", ")));
}

void expect_fields(Value object, std::span<const std::string_view> known) {
  for (const auto& [key, value] : object.members()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    const std::vector<std::string> names(known.begin(), known.end());
    throw UnknownError(value, fmt::format("unknown field (known: {})", join(names, ", ")));
  }
}

bool is_stored(Value object) {
  for (const auto& [key, value] : object["metadata"].members()) {
    if (value && (key == "uid" || key == "resourceVersion" || key == "creationTimestamp")) {
      return true;
    }
  }
  return false;
}

Quantity decode_signed_quantity(Value value) {
  const bool is_text = value.is(Value::Type::kString);
  const std::string number = is_text ? "" : value.json();
  const std::string_view text = is_text ? trim(value.string()) : number;
  // The API server reads a null amount as 0.
  const std::optional<Quantity> quantity = value ? Quantity::parse(text) : Quantity();
  if (!quantity) {
    value.fail(fmt::format("\"{}\" is not a quantity such as 250m, 2 or 512Mi{}", text,
                           quantity_hint(text, value.path().ends_with("cpu"))));
  }
  return *quantity;
}

Quantity decode_quantity(Value value) {
  const Quantity quantity = decode_signed_quantity(value);
  if (quantity.is_negative()) value.fail(fmt::format("\"{}\" is negative", quantity.str()));
  return quantity;
}

ResourceList decode_signed_resources(Value map) {
  ResourceList list;
  for (const auto& [name, value] : map.members()) {
    list.at(ResourceName(name)) = decode_signed_quantity(value).rounded_to_millis();
  }
  return list;
}

ResourceList decode_exact_resources(Value map) {
  ResourceList list;
  for (const auto& [name, value] : map.members()) {
    list.at(ResourceName(name)) = decode_quantity(value);
  }
  return list;
}

ResourceList rounded(const ResourceList& list) {
  ResourceList result;
  for (const auto& [resource, quantity] : list) result.at(resource) = quantity.rounded_to_millis();
  return result;
}

Labels decode_labels(Value map) {
  Labels labels;
  if (map.is(Value::Type::kObject)) labels.reserve(map.size());
  for (const auto& [key, value] : map.members()) labels.set(Symbol(key), symbol(value));
  return labels;
}

Selector decode_expressions(Value list) {
  Selector selector;
  add_expressions(list, selector);
  return selector;
}

std::optional<Selector> decode_selector(Value selector) {
  if (!selector) return std::nullopt;
  for (const auto& [key, value] : selector.members()) {
    if (key != "matchLabels" && key != "matchExpressions") {
      value.fail("a label selector has only matchLabels and matchExpressions");
    }
  }
  Selector result = Selector::from_labels(decode_labels(selector["matchLabels"]));
  add_expressions(selector["matchExpressions"], result);
  return result;
}

Interned<Controller> decode_controller(Value metadata) {
  for (const Value owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].boolean()) {
      return intern(Controller{symbol(owner["kind"]), symbol(owner["name"]), symbol(owner["uid"])});
    }
  }
  return {};
}

std::optional<bool> decode_may_preempt(Value policy) {
  if (!policy) return std::nullopt;
  return decode_choice(policy, {"PreemptLowerPriority", "Never"}) == 0;
}

Share decode_share(Value value, Share absent) {
  if (!value.is(Value::Type::kString)) return value ? Share{decode_int32(value, 0)} : absent;
  const std::string_view text = value.string();
  const std::string_view digits = text.substr(0, text.size() - 1);
  if (!text.ends_with('%') || digits.empty() ||
      digits.find_first_not_of("0123456789") != digits.npos) {
    value.fail(fmt::format("\"{}\" is neither a number nor a percentage", text));
  }
  // The API server puts no upper bound on a percentage in maxSurge.
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  return {std::min(parse_integer(digits).value_or(kMost), kMost), true};
}

}  // namespace berth::kube
