#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Text as OpenStack's Python reads it.
namespace berth::openstack {

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// As Python's len() counts them.
std::size_t count_characters(std::string_view utf8);
// Without the pair of single or double quotes around it, if there is one.
std::string_view unquoted(std::string_view text);

// The parts between commas, each trimmed. Empty ones are kept.
std::vector<std::string_view> comma_separated(std::string_view text);

// The whole text, spaces around it aside, as a number.
std::optional<double> parse_real(std::string_view text);

// True for `true`, `yes`, `on` and `1` in any case, false for their opposites.
std::optional<bool> parse_truth(std::string_view text);

}  // namespace berth::openstack
