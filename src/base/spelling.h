#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace berth {

// The known word that `word` is most likely a slip for: one that differs in case, or by about one
// edit in three letters and at most three. The first wins a tie. nullopt if none is so near.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known);

// " (did you mean WORD?)", to end a message with. Empty without a word.
std::string did_you_mean(std::optional<std::string_view> word);

}  // namespace berth
