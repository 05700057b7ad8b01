#include "document/bracket_scanner.h"

#include <bit>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace berth {

std::size_t BracketScanner::feed_plainly(std::string_view piece) {
  for (std::size_t i = 0; i < piece.size(); ++i) {
    const char c = piece[i];
    newlines_ += c == '\n' ? 1 : 0;
    if (escaped_) {
      escaped_ = false;
    } else if (c == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = c == '\\';
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if ((c == '}' || c == ']') && --depth_ == 0) {
      return i + 1;
    }
  }
  return kNotYet;
}

#if defined(__SSE2__)

namespace {

constexpr std::size_t kChunk = 64;

// A bit for each of 64 bytes that equals `wanted` once `fold` is or-ed into it.
std::uint64_t find_all(const char* chunk, char wanted, char fold = 0) {
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < kChunk; i += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(chunk + i));
    const __m128i equal =
        _mm_cmpeq_epi8(_mm_or_si128(bytes, _mm_set1_epi8(fold)), _mm_set1_epi8(wanted));
    found |= static_cast<std::uint64_t>(_mm_movemask_epi8(equal)) << i;
  }
  return found;
}

// Each bit becomes the parity of the bits up to it: set from an opening quote to its closing one.
std::uint64_t running_parity(std::uint64_t bits) {
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

std::size_t BracketScanner::feed(std::string_view piece) {
  for (std::size_t at = 0; at < piece.size(); at += kChunk) {
    const char* const chunk = piece.data() + at;
    if (piece.size() - at < kChunk || escaped_ || find_all(chunk, '\\') != 0) {
      const std::size_t end = feed_plainly(piece.substr(at, kChunk));
      if (end != kNotYet) return at + end;
      continue;
    }
    const std::uint64_t quoted = running_parity(find_all(chunk, '"')) ^ (in_string_ ? ~0ULL : 0);
    // Square brackets differ from braces in one bit.
    const std::uint64_t opening = find_all(chunk, '{', 0x20) & ~quoted;
    const std::uint64_t closing = find_all(chunk, '}', 0x20) & ~quoted;
    std::uint64_t breaks = find_all(chunk, '\n');
    std::size_t end = kNotYet;
    for (std::uint64_t brackets = opening | closing; brackets != 0; brackets &= brackets - 1) {
      const int position = std::countr_zero(brackets);
      depth_ += 2 * ((opening >> position) & 1) - 1;
      if (depth_ == 0) {
        breaks &= (1ULL << position) - 1;
        end = at + position + 1;
        break;
      }
    }
    for (; breaks != 0; breaks &= breaks - 1) ++newlines_;
    if (end != kNotYet) return end;
    in_string_ = (quoted >> 63) != 0;
  }
  return kNotYet;
}

#else

std::size_t BracketScanner::feed(std::string_view piece) { return feed_plainly(piece); }

#endif

}  // namespace berth
