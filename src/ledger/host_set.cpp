#include "ledger/host_set.h"

#include <algorithm>
#include <cassert>

#include "ledger/kernels.h"

namespace berth {

void HostSet::clear() { std::ranges::fill(words_, 0); }

bool HostSet::empty() const { return !intersects(*this); }

std::size_t HostSet::size() const { return kernels().count(words_); }

bool HostSet::intersects(const HostSet& other) const {
  assert(width() == other.width());
  return kernels().intersects(words_, other.words_.data());
}

bool HostSet::includes(const HostSet& other) const {
  assert(width() == other.width());
  return !kernels().exceeds(other.words_, words_.data());
}

bool HostSet::split(const HostSet& other, HostSet& common) {
  assert(width() == other.width() && width() == common.width());
  return kernels().split(words_, other.words_.data(), common.words_.data());
}

void HostSet::keep_above(const std::int32_t* column, std::int32_t floor) {
  const Kernels& kernel = kernels();
  for (std::uint64_t& word : words_) {
    if (word != 0) word &= kernel.block_above(column, floor);
    column += kBlock;
  }
}

HostSet& HostSet::operator&=(const HostSet& other) {
  assert(width() == other.width());
  kernels().keep(words_, other.words_.data());
  return *this;
}

HostSet& HostSet::operator|=(const HostSet& other) {
  assert(width() == other.width());
  kernels().add(words_, other.words_.data());
  return *this;
}

HostSet& HostSet::operator-=(const HostSet& other) {
  assert(width() == other.width());
  kernels().remove(words_, other.words_.data());
  return *this;
}

}  // namespace berth
