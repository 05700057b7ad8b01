#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "openstack/placement/api/call.h"
#include "openstack/placement/cloud/query.h"

namespace berth::placement {

// A request's query string, checked as it is read. What fails is refused with 400.
class Parameters {
 public:
  // Refuses any name that `known` does not take. `patterns` describe those names, if need be.
  Parameters(const Call& call, const std::function<bool(std::string_view name)>& known,
             const std::vector<std::string>& patterns = {});

  const std::vector<http::Parameter>& list() const { return list_; }
  std::vector<std::string_view> all(std::string_view name) const;
  std::optional<std::string_view> last(std::string_view name) const;

  std::optional<Uuid> uuid(std::string_view name) const;
  Resources resources(std::string_view name) const;
  Condition<Symbol> traits(std::string_view name) const;
  Condition<Uuid> aggregates(std::string_view name) const;

 private:
  const Call& call_;
  std::vector<http::Parameter> list_;
};

// `keyword` is the rule of JSON Schema that fails, if Placement checks it with one.
Refusal bad_parameter(std::string_view cause, std::string_view keyword = {});

// The query string of GET /allocation_candidates.
Query decode_query(const Call& call);

}  // namespace berth::placement
