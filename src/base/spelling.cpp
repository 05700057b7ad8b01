#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace berth {
namespace {

bool same_letter(char a, char b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : int{c}; };
  return lower(a) == lower(b);
}

// An edit adds, drops or replaces a letter, or swaps two neighbours. Case costs nothing.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before_last(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = last[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({replaced, last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known) {
  // The cost grows with the square of the length, and no name is this long.
  constexpr std::size_t kLongestWord = 320;
  constexpr std::size_t kMostEdits = 3;
  if (word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string_view> nearest;
  std::size_t too_many = std::min(word.size() / 3, kMostEdits) + 1;
  for (const std::string_view other : known) {
    if (other == word) return other;
    if (other.size() >= word.size() + too_many || word.size() >= other.size() + too_many) continue;
    if (const std::size_t edits = edits_between(word, other); edits < too_many) {
      nearest = other;
      too_many = edits;
    }
  }
  return nearest;
}

std::string did_you_mean(std::optional<std::string_view> word) {
  return word ? " (did you mean " + std::string(*word) + "?)" : "";
}

}  // namespace berth
