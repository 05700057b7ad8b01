#include "ledger/host_set.h"

#include <algorithm>
#include <cassert>

#include "ledger/kernels.h"

namespace berth {

void HostSet::clear() { std::ranges::fill(words_, 0); }

bool HostSet::empty() const { return !intersects(*this); }

std::size_t HostSet::size() const { return kernels().count(words_); }

bool HostSet::intersects(const HostSet& other) const {
  assert(room() == other.room());
  return kernels().intersects(words_, other.words_.data());
}

bool HostSet::split(const HostSet& other, HostSet& common) {
  assert(room() == other.room() && room() == common.room());
  return kernels().split(words_, other.words_.data(), common.words_.data());
}

HostSet& HostSet::operator&=(const HostSet& other) {
  assert(room() == other.room());
  kernels().keep(words_, other.words_.data());
  return *this;
}

HostSet& HostSet::operator|=(const HostSet& other) {
  assert(room() == other.room());
  kernels().add(words_, other.words_.data());
  return *this;
}

HostSet& HostSet::operator-=(const HostSet& other) {
  assert(room() == other.room());
  kernels().remove(words_, other.words_.data());
  return *this;
}

}  // namespace berth
