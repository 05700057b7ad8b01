#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// The null, boolean or number that kubectl takes an unquoted YAML scalar for; nothing if it is
// text. That is YAML 1.1: `yes`, `off` and `n` are booleans, `0644` is octal, `1_000` is 1000.
std::optional<std::string> plain_scalar_as_json(std::string_view text);

}  // namespace berth
