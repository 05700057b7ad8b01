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

// Shortens the text to what stands before position `mark`, and returns what follows the `length`
// characters there. If `mark` is npos, the text stays whole and the result is empty.
std::string_view cut_after(std::string_view& text, std::size_t mark, std::size_t length = 1);

std::string without_last_slashes(std::string url);

// The whole text, spaces around it aside, as a number.
std::optional<double> parse_real(std::string_view text);

// True for `true`, `yes`, `on` and `1` in any case, false for their opposites.
std::optional<bool> parse_truth(std::string_view text);

}  // namespace berth::openstack
