#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

// The manual page and the shells' completions come from the commands themselves, as --help does.

namespace berth::cli {

// The command's example. If it has none, that of its first subcommand.
const std::string& example_of(const Command& command);

// berth(1), in roff.
std::string manual_page(const Command& root, std::string_view version);

// What the last of the words after `berth` may be completed to, in the form that kubectl takes from
// a plugin: a line of WORD, tab and description for each, then `:0` if files may be offered, else
// `:4`.
std::string completions(const Command& root, std::span<const std::string_view> words);

}  // namespace berth::cli
