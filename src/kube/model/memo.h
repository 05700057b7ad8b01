#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "document/value.h"

namespace berth::kube {

// Bytes enough for what repeats only among neighbours, and few enough for the processor's caches.
inline constexpr std::size_t kSmallMemo = std::size_t{1} << 19;

// Results by the content that they were decoded from.
template <typename T>
class Memo {
 public:
  explicit Memo(std::size_t most_bytes = std::size_t{64} << 20) : most_bytes_(most_bytes) {}

  // Valid until the next call. `context` is whatever else the result depends on, and `left_out` are
  // strings on which it does not.
  template <typename Decode>
  T& get(Value value, std::string_view context, Decode decode,
         std::span<const Value> left_out = {}) {
    key_.assign(context) += '\0';
    value.append_identity(key_, left_out);
    if (const auto found = results_.find(key_); found != results_.end()) return found->second;
    T result = decode();
    // Most results hold a few hundred bytes elsewhere.
    constexpr std::size_t kResultBytes = 256;
    bytes_ += key_.size() + kResultBytes;
    if (bytes_ > most_bytes_) {
      results_.clear();
      bytes_ = 0;
    }
    return results_.emplace(key_, std::move(result)).first->second;
  }

 private:
  std::size_t most_bytes_;
  absl::flat_hash_map<std::string, T> results_;
  std::string key_;
  std::size_t bytes_ = 0;
};

}  // namespace berth::kube
