#pragma once

#include <string>
#include <string_view>

#include "openstack/nova/host.h"

namespace berth::nova {

// The language of JsonFilter, as in ["and", [">=", "$free_ram_mb", 1024], ["=", "$host", "a"]].
class JsonQuery {
 public:
  // Throws InputError if it is not JSON, or has an operator that does not exist.
  explicit JsonQuery(std::string_view json);

  // Throws InputError where Nova would fail: on ordering a text against a number.
  bool matches(const Host& host) const;
  // The query, with the host's values beside the variables.
  std::string describe(const Host& host) const;

 private:
  Datum root_;
};

}  // namespace berth::nova
