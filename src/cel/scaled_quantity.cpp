#include "cel/scaled_quantity.h"

#include <algorithm>

#include "base/text.h"

namespace berth::cel {
namespace {

constexpr int kNanoScale = -9;
// Quantity is exact below ten to this power, and Kubernetes has no such bound.
constexpr int kMostScale = 28;

constexpr Sum power_of_ten(int exponent) {
  Sum power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

constexpr Sum kNanosInOne = power_of_ten(-kNanoScale);
constexpr Sum kTooManyNanos = power_of_ten(kMostScale - kNanoScale);

Value quantity_out_of_range() {
  return Value::unsupported("a quantity or its exponent is too large");
}

bool fits_64_bits(Sum number) { return number == static_cast<std::int64_t>(number); }

Sum mantissa_at(int scale, Sum nanos) { return nanos / power_of_ten(scale - kNanoScale); }

// The parts of a quantity's text.
struct Spelling {
  bool is_negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::string_view suffix;
  // What follows anything that looks like a suffix.
  std::string_view rest;
};

Spelling spelling_of(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  const auto take = [&](std::string_view among, std::size_t most = std::string_view::npos) {
    const std::string_view run = text.substr(0, std::min(text.find_first_not_of(among), most));
    text.remove_prefix(run.size());
    return run;
  };
  Spelling spelling;
  spelling.is_negative = take("+-", 1) == "-";
  spelling.whole = take(kDigits);
  if (!take(".", 1).empty()) spelling.fraction = take(kDigits);
  const std::string_view tail = text;
  take("eEinumkKMGTP");
  take("+-", 1);
  take(kDigits);
  spelling.suffix = tail.substr(0, tail.size() - text.size());
  spelling.rest = text;
  return spelling;
}

// The powers of ten and of two by which a suffix multiplies.
struct Multiplier {
  std::int64_t tens = 0;
  int twos = 0;
};

std::optional<Multiplier> multiplier_of(std::string_view suffix) {
  if (suffix.empty()) return Multiplier();
  const std::size_t decimal = std::string_view("num kMGTPE").find(suffix[0]);
  if (suffix.size() == 1 && decimal != std::string_view::npos) {
    return Multiplier{.tens = 3 * static_cast<int>(decimal) + kNanoScale};
  }
  const std::size_t binary = std::string_view("KMGTPE").find(suffix[0]);
  if (suffix.substr(1) == "i" && binary != std::string_view::npos) {
    return Multiplier{.twos = 10 * static_cast<int>(binary + 1)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const std::optional<std::int64_t> exponent = parse_integer(suffix.substr(1));
  return exponent ? std::optional(Multiplier{.tens = *exponent}) : std::nullopt;
}

// The canonical form is a whole number and a suffix.
Sum nanos_in(const Quantity& quantity) {
  const std::string canonical = quantity.str();
  const Spelling spelling = spelling_of(canonical);
  const Multiplier multiplier = *multiplier_of(spelling.suffix);
  Sum nanos = 0;
  for (const char digit : spelling.whole) nanos = nanos * 10 + (digit - '0');
  nanos = (nanos << multiplier.twos) * power_of_ten(static_cast<int>(multiplier.tens) - kNanoScale);
  return spelling.is_negative ? -nanos : nanos;
}

// ParseQuantity chooses 64 bits by counting digits, and never for a fraction of a binary unit.
bool is_parsed_compactly(const Spelling& spelling, const Multiplier& multiplier) {
  const std::size_t zeros = std::min(spelling.whole.find_first_not_of('0'), spelling.whole.size());
  const std::size_t digits = std::max<std::size_t>(1, spelling.whole.size() - zeros);
  if (multiplier.twos != 0) {
    return spelling.fraction.empty() && digits + multiplier.twos * 3 / 10 <= 14;
  }
  return digits + spelling.fraction.size() <= 18 &&
         multiplier.tens - std::ssize(spelling.fraction) >= kNanoScale;
}

}  // namespace

std::optional<std::int64_t> ScaledQuantity::as_integer() const {
  if (!is_compact || scale < 0 || !fits_64_bits(nanos / kNanosInOne)) return std::nullopt;
  return static_cast<std::int64_t>(nanos / kNanosInOne);
}

double ScaledQuantity::approximate() const {
  // It rounds at each step, as AsApproximateFloat64 does.
  const auto power = static_cast<double>(power_of_ten(std::abs(scale)));
  return static_cast<double>(mantissa_at(scale, nanos)) * (scale < 0 ? 1 / power : power);
}

Value parse_quantity(std::string_view text) {
  const Spelling spelling = spelling_of(text);
  if (text.empty() || !spelling.rest.empty()) {
    return Value::failure(
        "quantities must match the regular expression "
        "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");
  }
  const std::optional<Multiplier> multiplier = multiplier_of(spelling.suffix);
  if (!multiplier) return Value::failure("unable to parse quantity's suffix");
  if (multiplier->tens > kMostScale || multiplier->tens < -kMostScale) {
    return quantity_out_of_range();
  }
  const std::optional<Quantity> quantity = Quantity::parse(text);
  // Kubernetes takes some of these for zero.
  if (!quantity) return Value::unsupported("a quantity has no digits");

  ScaledQuantity scaled{nanos_in(*quantity), kNanoScale,
                        is_parsed_compactly(spelling, *multiplier)};
  const Sum magnitude = scaled.nanos < 0 ? -scaled.nanos : scaled.nanos;
  if (magnitude >= kTooManyNanos) return quantity_out_of_range();
  if (scaled.is_compact) {
    scaled.scale = static_cast<int>(multiplier->tens - std::ssize(spelling.fraction));
  } else if (multiplier->twos != 0 && magnitude == kMostAmount * kNanosInOne) {
    scaled.scale = 0;
  }
  return Value::of(scaled);
}

Value add_quantities(const ScaledQuantity& a, int sign, const ScaledQuantity& b) {
  ScaledQuantity sum{.nanos = a.nanos + sign * b.nanos,
                     .scale = std::min(a.scale, b.scale),
                     .is_compact = a.is_compact && b.is_compact,
                     .is_sum = true};
  if (sum.nanos >= kTooManyNanos || sum.nanos <= -kTooManyNanos) return quantity_out_of_range();
  if (sum.is_compact && b.nanos == 0) {
    sum.scale = a.scale;
  } else if (sum.is_compact && a.nanos == 0) {
    sum.scale = b.scale;
  }
  for (const Sum nanos : {a.nanos, b.nanos, sum.nanos}) {
    sum.is_compact = sum.is_compact && fits_64_bits(mantissa_at(sum.scale, nanos));
  }
  return Value::of(sum);
}

ScaledQuantity whole_quantity(std::int64_t units) { return {.nanos = units * kNanosInOne}; }

}  // namespace berth::cel
