#include "openstack/placement/api/parameters.h"

#include <algorithm>

#include "base/text.h"
#include "document/utf8.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/field.h"

namespace berth::placement {
namespace {

Refusal badly_formed_resources(std::string_view got) {
  return refusal(400,
                 "Badly formed resources parameter. Expected resources query string parameter in "
                 "form: ?resources=VCPU:2,MEMORY_MB:1024. Got: {}.",
                 got);
}

Amount decode_amount(std::string_view name, std::string_view written) {
  std::optional<Amount> amount = parse_integer(trim(written));
  // Too large to count is merely more than any provider has.
  if (!amount && !written.empty() && written.find_first_not_of("0123456789") == written.npos) {
    amount = INT64_MAX;
  }
  if (!amount) {
    throw refusal(400, "Requested resource {} expected positive integer amount. Got: {}.", name,
                  written);
  }
  if (*amount < 1) {
    throw refusal(400, "Requested resource {} requires amount >= 1. Got: {}.", name, *amount);
  }
  return std::min(*amount, Inventory::kLargest + 1);
}

Refusal badly_formed_traits(std::string_view form, std::string_view got, std::string_view value) {
  return bad_parameter(
      fmt::format("Expected 'required' parameter value of the form: {}. {}: {}", form, got, value));
}

std::set<Symbol> decode_any_trait(std::string_view value) {
  constexpr std::string_view kForm = "in:HW_CPU_X86_VMX,CUSTOM_MAGIC";
  std::set<Symbol> choice;
  for (const std::string_view name : openstack::comma_separated(value.substr(3))) {
    if (name.empty()) throw badly_formed_traits(kForm, "Got an empty trait in", value);
    if (name.starts_with('!')) {
      throw bad_parameter(
          fmt::format("The format '{}' does not support forbidden traits. Got: {}", kForm, value));
    }
    choice.emplace(name);
  }
  return choice;
}

void add_plain_traits(Condition<Symbol>& traits, std::string_view value, bool may_forbid) {
  const std::string_view form =
      may_forbid ? "HW_CPU_X86_VMX,!CUSTOM_MAGIC" : "HW_CPU_X86_VMX,CUSTOM_MAGIC";
  for (const std::string_view term : openstack::comma_separated(value)) {
    const std::size_t start = term.find_first_not_of('!');
    if (start == term.npos) throw badly_formed_traits(form, "Got an empty trait in", value);
    if (start == 0) {
      traits.required.push_back({Symbol(term)});
    } else {
      traits.forbidden.emplace(term.substr(start));
    }
  }
  if (!may_forbid && !traits.forbidden.empty()) throw badly_formed_traits(form, "Got", value);
}

}  // namespace

Refusal bad_parameter(std::string_view cause, std::string_view keyword) {
  return refusal(400, "Invalid query string parameters: {}{}", cause,
                 keyword.empty() ? "" : fmt::format("  Failed validating '{}' in schema", keyword));
}

Parameters::Parameters(const Call& call, const std::function<bool(std::string_view)>& known,
                       const std::vector<std::string>& patterns)
    : call_(call), list_(http::parse_query(call.request.query())) {
  std::set<std::string> unknown;
  for (const auto& [name, value] : list_) {
    if (!is_utf8(name) || !is_utf8(value)) throw bad_parameter("'utf-8' codec can't decode byte");
    if (!known(name)) unknown.insert(name);
  }
  if (unknown.empty()) return;
  throw bad_parameter(unexpected_keys({unknown.begin(), unknown.end()}, patterns),
                      "additionalProperties");
}

std::vector<std::string_view> Parameters::all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const http::Parameter& parameter : list_) {
    if (parameter.name == name) values.emplace_back(parameter.value);
  }
  return values;
}

std::optional<std::string_view> Parameters::last(std::string_view name) const {
  const std::vector<std::string_view> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<Uuid> Parameters::uuid(std::string_view name) const {
  const std::optional<std::string_view> written = last(name);
  const std::optional<Uuid> parsed = written ? Uuid::parse(*written) : std::nullopt;
  if (written && !parsed) {
    throw bad_parameter(fmt::format("'{}' is not a 'uuid'", *written), "format");
  }
  return parsed;
}

Resources Parameters::resources(std::string_view name) const {
  Resources wanted;
  for (const std::string_view value : all(name)) {
    if (trim(value).empty()) throw badly_formed_resources("empty string");
    wanted.clear();
    for (const std::string_view term : split(value, ",")) {
      const std::vector<std::string_view> parts = split(term, ":");
      if (parts.size() != 2) throw badly_formed_resources(term);
      wanted[Symbol(parts[0])] = decode_amount(parts[0], parts[1]);
    }
  }
  return wanted;
}

Condition<Symbol> Parameters::traits(std::string_view name) const {
  std::vector<std::string_view> values = all(name);
  if (!call_.since(39) && values.size() > 1) values = {values.back()};
  Condition<Symbol> traits;
  for (const std::string_view value : values) {
    if (!value.starts_with("in:")) {
      add_plain_traits(traits, value, call_.since(22));
    } else if (call_.since(39) && name != "root_required") {
      traits.required.push_back(decode_any_trait(value));
    } else {
      throw bad_parameter(
          fmt::format("The format 'in:HW_CPU_X86_VMX,CUSTOM_MAGIC' only supported since "
                      "microversion 1.39. Got: {}",
                      value));
    }
  }
  return traits;
}

Condition<Uuid> Parameters::aggregates(std::string_view name) const {
  const std::vector<std::string_view> values = all(name);
  if (values.size() > 1 && !call_.since(24)) {
    throw refusal(400, "Multiple {} parameters are not supported", name);
  }
  Condition<Uuid> aggregates;
  for (const std::string_view value : values) {
    const bool forbids = value.starts_with('!');
    std::string_view listed = value.substr(forbids ? 1 : 0);
    if (listed.starts_with("in:")) {
      listed.remove_prefix(3);
    } else if (listed.find(',') != listed.npos) {
      throw refusal(400,
                    "Multiple values for 'member_of' must be prefixed with the 'in:' or '!in:' "
                    "keyword using the valid microversion. Got: {}",
                    value);
    }
    std::set<Uuid>& into = forbids ? aggregates.forbidden : aggregates.required.emplace_back();
    for (const std::string_view written : split(listed, ",")) {
      const std::optional<Uuid> aggregate = Uuid::parse(written);
      if (!aggregate) {
        throw bad_parameter(fmt::format(
            "Expected 'member_of' parameter to contain valid UUID(s). Got: {}", written));
      }
      into.insert(*aggregate);
    }
    if (forbids && !call_.since(32)) {
      throw refusal(400, "Forbidden {} parameters are not supported in the specified microversion",
                    name);
    }
  }
  return aggregates;
}

}  // namespace berth::placement
