#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace berth {

template <typename T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  static T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kLine));
  }
  static void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, kLine); }
  bool operator==(const LineAllocator&) const = default;
};

// A column that starts on a cache line, so that no vector load straddles two.
template <typename T>
using Aligned = std::vector<T, LineAllocator<T>>;

}  // namespace berth
