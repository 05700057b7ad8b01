#include "ledger/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::int64_t kNanosPerMilli = 1'000'000;
constexpr std::int64_t kNanosPerUnit = 1'000'000'000;
// Where Kubernetes' ParseQuantity stops a quantity with a binary suffix.
constexpr Sum kMostBinaryNanos = Sum{kMostAmount} * kNanosPerUnit;
// ParseQuantity has no limit on other quantities. Ten times this one still fits in 128 bits.
constexpr Sum kMostNanos = Sum{10} * kNanosPerUnit * kNanosPerUnit * kNanosPerUnit * kNanosPerUnit;

// From 10^-9 up, in steps of 10^3, and from 2^0 up, in steps of 2^10.
constexpr std::array<std::string_view, 10> kDecimalSuffixes{"n", "u", "m", "",  "k",
                                                            "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinarySuffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

struct Scale {
  std::int64_t tens = 0;
  int twos = 0;
  Quantity::Notation notation = Quantity::Notation::kDecimal;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  for (int i = 0; i < std::ssize(kDecimalSuffixes); ++i) {
    if (suffix == kDecimalSuffixes[i]) return Scale{.tens = 3 * i - 9};
  }
  for (int i = 1; i < std::ssize(kBinarySuffixes); ++i) {
    if (suffix == kBinarySuffixes[i]) return Scale{0, 10 * i, Quantity::Notation::kBinary};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const std::optional<std::int64_t> exponent = parse_integer(suffix.substr(1));
  if (!exponent || *exponent != static_cast<std::int32_t>(*exponent)) return std::nullopt;
  return Scale{*exponent, 0, Quantity::Notation::kExponent};
}

std::string_view take_digits(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

// The digits times the scale, in billionths, rounded up. Any number of digits is exact.
Sum to_nanos(std::string_view whole, std::string_view fraction, Scale scale) {
  const Sum most = scale.twos != 0 ? kMostBinaryNanos : kMostNanos;
  const auto count = std::ssize(whole) + std::ssize(fraction);
  const auto digit = [&](std::int64_t i) {
    return (i < std::ssize(whole) ? whole[i] : fraction[i - whole.size()]) - '0';
  };
  // The digits before `point` are whole billionths.
  const std::int64_t point = std::ssize(whole) + scale.tens + 9;
  Sum nanos = 0;
  for (std::int64_t i = 0; i < point && (i < count || nanos != 0); ++i) {
    nanos = nanos * 10 + (i < count ? digit(i) : 0);
    if (nanos > most >> scale.twos) return most;
  }
  // Long multiplication of the rest by the binary factor, from its last digit.
  Sum carry = 0;
  bool inexact = false;
  for (std::int64_t i = count - 1; i >= point && (i >= 0 || carry != 0); --i) {
    carry += static_cast<Sum>(i >= 0 ? digit(i) : 0) << scale.twos;
    inexact = inexact || carry % 10 != 0;
    carry /= 10;
  }
  return std::min((nanos << scale.twos) + carry + (inexact ? 1 : 0), most);
}

}  // namespace

Quantity Quantity::from_units(std::int64_t units, Notation notation) {
  return {Sum{units} * kNanosPerUnit, notation};
}

Quantity Quantity::from_millis(std::int64_t millis) {
  return {Sum{millis} * kNanosPerMilli, Notation::kDecimal};
}

std::optional<Quantity> Quantity::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::optional<Scale> scale = parse_suffix(text);
  if (!scale || (whole.empty() && fraction.empty())) return std::nullopt;
  const Sum nanos = to_nanos(whole, fraction, *scale);
  return Quantity(negative ? -nanos : nanos, scale->notation);
}

std::int64_t Quantity::in_steps_of(std::int64_t step) const {
  // Most quantities are small enough for the processor's own division.
  if (high_ == 0) return static_cast<std::int64_t>(low_ / step + (low_ % step != 0 ? 1 : 0));
  return saturated((nanos() + (is_negative() ? 0 : step - 1)) / step);
}

std::int64_t Quantity::units() const { return in_steps_of(kNanosPerUnit); }
std::int64_t Quantity::millis() const { return in_steps_of(kNanosPerMilli); }

Quantity Quantity::rounded_to_millis() const {
  const Sum rest = high_ == 0 ? low_ % kNanosPerMilli : nanos() % kNanosPerMilli;
  return rest <= 0 ? *this : Quantity(nanos() - rest + kNanosPerMilli, notation_);
}

bool Quantity::is_whole() const { return nanos() % kNanosPerUnit == 0; }

std::string Quantity::str() const {
  if (is_zero()) return "0";
  std::size_t step = 0;
  if (Sum units = nanos() / kNanosPerUnit;
      notation_ == Notation::kBinary && is_whole() && (units >= 1024 || units <= -1024)) {
    for (; units % 1024 == 0 && step + 1 < kBinarySuffixes.size(); ++step) units /= 1024;
    return fmt::format("{}{}", units, kBinarySuffixes[step]);
  }
  Sum mantissa = nanos();
  for (; mantissa % 1000 == 0 && step + 1 < kDecimalSuffixes.size(); ++step) mantissa /= 1000;
  if (notation_ == Notation::kExponent && !kDecimalSuffixes[step].empty()) {
    return fmt::format("{}e{}", mantissa, 3 * static_cast<int>(step) - 9);
  }
  return fmt::format("{}{}", mantissa, kDecimalSuffixes[step]);
}

Quantity& Quantity::operator+=(const Quantity& other) {
  const Sum sum = std::clamp(nanos() + other.nanos(), -kMostNanos, kMostNanos);
  return *this = Quantity(sum, is_zero() ? other.notation_ : notation_);
}

Quantity& Quantity::operator-=(const Quantity& other) {
  return *this = Quantity(std::clamp(nanos() - other.nanos(), -kMostNanos, kMostNanos), notation_);
}

}  // namespace berth
