#include "cel/semantic_version.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

bool is_numeric(std::string_view text) { return std::ranges::all_of(text, is_digit); }

bool is_label(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return is_digit(c) || is_letter(c) || c == '-'; });
}

// Cuts off the first separator and what follows it, and returns the latter.
std::optional<std::string_view> cut_after(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

// Up to three. The last keeps any further dots.
std::vector<std::string_view> main_parts(std::string_view text) {
  std::vector<std::string_view> parts{text};
  while (parts.size() < 3) {
    const std::optional<std::string_view> tail = cut_after(parts.back(), '.');
    if (!tail) break;
    parts.push_back(*tail);
  }
  return parts;
}

// The messages are those of the Go package blang/semver, which Kubernetes passes on.
using Complaint = std::optional<std::string>;

Complaint read_digits(std::string_view digits, std::string_view subject, std::uint64_t& number) {
  if (digits.size() > 1 && digits[0] == '0') {
    return fmt::format("{} must not contain leading zeroes {}", subject, quoted_text(digits));
  }
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc()) {
    return std::nullopt;
  }
  return fmt::format("strconv.ParseUint: parsing {}: {}", quoted_text(digits),
                     digits.empty() ? "invalid syntax" : "value out of range");
}

std::string bad_characters(std::string_view place, std::string_view text) {
  return fmt::format("Invalid character(s) found in {} {}", place, quoted_text(text));
}

Complaint read_numbers(std::span<const std::string_view> parts, SemanticVersion& version) {
  constexpr std::array kPlaces{"major number", "minor number", "patch number"};
  constexpr std::array kSubjects{"Major number", "Minor number", "Patch number"};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!is_numeric(parts[i])) return bad_characters(kPlaces[i], parts[i]);
    if (Complaint found = read_digits(parts[i], kSubjects[i], version.numbers[i])) return found;
  }
  return std::nullopt;
}

Complaint read_prerelease(std::string_view text, SemanticVersion& version) {
  for (const std::string_view part : split(text, ".")) {
    if (part.empty()) return "Prerelease is empty";
    if (!is_label(part)) return bad_characters("prerelease", part);
    if (std::uint64_t number = 0; is_numeric(part)) {
      if (Complaint found = read_digits(part, "Numeric PreRelease version", number)) return found;
    }
    version.prerelease.emplace_back(part);
  }
  return std::nullopt;
}

Complaint check_build(std::string_view text) {
  for (const std::string_view part : split(text, ".")) {
    if (part.empty()) return "Build meta data is empty";
    if (!is_label(part)) return bad_characters("build meta data", part);
  }
  return std::nullopt;
}

// Numbers come before words.
std::strong_ordering label_precedence(const std::string& a, const std::string& b) {
  if (is_numeric(a) != is_numeric(b)) return is_numeric(b) <=> is_numeric(a);
  return is_numeric(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

}  // namespace

std::strong_ordering precedence(const SemanticVersion& a, const SemanticVersion& b) {
  if (a.numbers != b.numbers) return a.numbers <=> b.numbers;
  if (a.prerelease.empty() || b.prerelease.empty()) {
    return a.prerelease.empty() <=> b.prerelease.empty();
  }
  return std::lexicographical_compare_three_way(a.prerelease.begin(), a.prerelease.end(),
                                                b.prerelease.begin(), b.prerelease.end(),
                                                label_precedence);
}

Value parse_version(std::string_view text) {
  if (text.empty()) return Value::failure("Version string empty");
  std::vector<std::string_view> parts = main_parts(text);
  if (parts.size() < 3) return Value::failure("No Major.Minor.Patch elements found");
  const std::optional<std::string_view> build = cut_after(parts.back(), '+');
  const std::optional<std::string_view> prerelease = cut_after(parts.back(), '-');
  SemanticVersion version;
  Complaint complaint = read_numbers(parts, version);
  if (!complaint && prerelease) complaint = read_prerelease(*prerelease, version);
  if (!complaint && build) complaint = check_build(*build);
  return complaint ? Value::failure(std::move(*complaint)) : Value::of(std::move(version));
}

Value parse_loose_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  std::vector<std::string> parts;
  for (std::string_view part : main_parts(text)) {
    while (part.size() > 1 && part[0] == '0' && is_digit(part[1])) part.remove_prefix(1);
    // Kubernetes puts a zero before a part that starts with no digit, so it reads 1.2.-a too.
    parts.push_back(fmt::format("{}{}", part.size() > 1 && !is_digit(part[0]) ? "0" : "", part));
  }
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string::npos) {
    return Value::failure("short version cannot contain PreRelease/Build meta data");
  }
  parts.resize(3, "0");
  return parse_version(join(parts, "."));
}

}  // namespace berth::cel
