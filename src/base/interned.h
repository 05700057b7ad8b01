#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace berth {

namespace interning {

struct Entry {
  virtual ~Entry() = default;

  void add_reference() {
    if (!is_kept.load(std::memory_order_relaxed)) {
      note_references(references.fetch_add(1, std::memory_order_relaxed));
    }
  }
  // Returns whether that was the last.
  bool drop_reference() {
    return !is_kept.load(std::memory_order_relaxed) &&
           references.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }
  void note_references(std::uint32_t count) {
    constexpr std::uint32_t kPopular = 4096;
    if (count == kPopular) is_kept.store(true, std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> references{1};
  // It has had so many references that it stays for good. They are no longer counted, so threads do
  // not fight over the count. The reference that set this is never given back.
  std::atomic<bool> is_kept{false};
  std::size_t hash = 0;
};

template <typename T>
struct Holder final : Entry {
  explicit Holder(T held) : value(std::move(held)) {}
  T value;
};

// Takes an entry whose last reference has gone out of the table, and frees it.
void retire(Entry* entry) noexcept;

// Debian's Abseil does not know std::optional.
template <typename H, typename T>
H hash_field(H state, const std::optional<T>& field) {
  return field ? H::combine(std::move(state), *field, true) : H::combine(std::move(state), false);
}
template <typename H, typename T>
H hash_field(H state, const T& field) {
  return H::combine(std::move(state), field);
}
template <typename H, typename... T>
H hash_fields(H state, const T&... fields) {
  ((state = hash_field(std::move(state), fields)), ...);
  return state;
}

}  // namespace interning

// An immutable value that is stored once however often it occurs, so that equality and hashing are
// those of a pointer. It is freed with its last reference, unless it has had thousands, and may be
// shared between threads. A default-constructed one holds T{}. Make others with intern(), from
// base/intern.h.
template <typename T>
class Interned {
 public:
  Interned() = default;
  // Takes over one reference.
  explicit Interned(interning::Entry* entry) : entry_(entry) {}
  constexpr Interned(const Interned& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->add_reference();
  }
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  constexpr ~Interned() {
    if (entry_ != nullptr && entry_->drop_reference()) interning::retire(entry_);
  }

  const T& operator*() const {
    return entry_ == nullptr ? blank() : static_cast<interning::Holder<T>*>(entry_)->value;
  }
  const T* operator->() const { return &**this; }

  // Whether it holds T{}.
  bool empty() const { return entry_ == nullptr; }

  bool operator==(const Interned&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Interned& self) {
    return H::combine(std::move(state), self.entry_);
  }

  static const T& blank() {
    static const T value{};
    return value;
  }

 private:
  interning::Entry* entry_ = nullptr;
};

}  // namespace berth

// Makes a struct comparable and hashable by its fields. Equality covers them all.
#define BERTH_VALUE(Type, ...)                                             \
  bool operator==(const Type&) const = default;                            \
  template <typename H>                                                    \
  H hashed(H state) const {                                                \
    return ::berth::interning::hash_fields(std::move(state), __VA_ARGS__); \
  }                                                                        \
  template <typename H>                                                    \
  friend H AbslHashValue(H state, const Type& self) {                      \
    return self.hashed(std::move(state));                                  \
  }
