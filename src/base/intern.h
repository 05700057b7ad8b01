#pragma once

#include <absl/hash/hash.h>

#include <typeinfo>
#include <utility>

#include "base/interned.h"

namespace berth {

namespace interning {

// A value on its way into the table.
struct Probe {
  std::size_t hash;
  void* value;
  bool (*equals)(const Entry& entry, const void* value);
  Entry* (*make)(void* value);
};

// Returns the entry for the value, with one more reference.
Entry* find_or_add(const Probe& probe);

}  // namespace interning

template <typename T>
Interned<T> intern(T value) {
  using Holder = interning::Holder<T>;
  if (value == Interned<T>::blank()) return {};
  return Interned<T>(interning::find_or_add({
      .hash = absl::Hash<T>{}(value),
      .value = &value,
      .equals =
          [](const interning::Entry& entry, const void* other) {
            return typeid(entry) == typeid(Holder) &&
                   static_cast<const Holder&>(entry).value == *static_cast<const T*>(other);
          },
      .make = [](void* fresh) -> interning::Entry* {
        return new Holder(std::move(*static_cast<T*>(fresh)));
      },
  }));
}

// A changed copy of an interned value.
template <typename T, typename Edit>
Interned<T> edited(const Interned<T>& original, Edit edit) {
  T copy = *original;
  edit(copy);
  return intern(std::move(copy));
}

}  // namespace berth
