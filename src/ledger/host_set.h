#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "ledger/ids.h"

namespace berth {

// A set of hosts, a bit each. Sets that are combined must have the same width.
class HostSet {
 public:
  HostSet() = default;
  // Empty, with room for this many hosts.
  explicit HostSet(std::size_t hosts) : words_(blocks_for(hosts)) {}

  void resize(std::size_t hosts) { words_.resize(blocks_for(hosts)); }
  // How many hosts it has room for.
  std::size_t width() const { return words_.size() * kBlock; }

  bool contains(HostId host) const { return (words_[index(host) / kBlock] & bit(host)) != 0; }
  void insert(HostId host) { words_[index(host) / kBlock] |= bit(host); }
  void erase(HostId host) { words_[index(host) / kBlock] &= ~bit(host); }
  void set(HostId host, bool member) {
    if (member) {
      insert(host);
    } else {
      erase(host);
    }
  }
  void clear();

  bool empty() const;
  std::size_t size() const;
  bool intersects(const HostSet& other) const;
  bool includes(const HostSet& other) const;

  // Moves the members that the other has too into `common`. Returns whether any are left.
  bool split(const HostSet& other, HostSet& common);

  // Takes out the hosts whose number in the column, which is as wide, is not above `floor`.
  void keep_above(const std::int32_t* column, std::int32_t floor);

  HostSet& operator&=(const HostSet& other);
  HostSet& operator|=(const HostSet& other);
  HostSet& operator-=(const HostSet& other);
  friend HostSet operator&(HostSet a, const HostSet& b) { return std::move(a &= b); }
  friend HostSet operator|(HostSet a, const HostSet& b) { return std::move(a |= b); }
  friend HostSet operator-(HostSet a, const HostSet& b) { return std::move(a -= b); }
  bool operator==(const HostSet&) const = default;

  std::span<const std::uint64_t> words() const { return words_; }
  std::span<std::uint64_t> words() { return words_; }

  // Goes through the members in ascending order. The current one may be erased meanwhile.
  class Iterator {
   public:
    struct End {};

    explicit Iterator(std::span<const std::uint64_t> words) : words_(words) { settle(); }
    HostId operator*() const { return host_at((next_ - 1) * kBlock + std::countr_zero(left_)); }
    Iterator& operator++() {
      left_ &= left_ - 1;
      settle();
      return *this;
    }
    bool operator==(End) const { return left_ == 0; }

   private:
    void settle() {
      while (left_ == 0 && next_ < words_.size()) left_ = words_[next_++];
    }

    std::span<const std::uint64_t> words_;
    std::size_t next_ = 0;
    std::uint64_t left_ = 0;
  };

  Iterator begin() const { return Iterator(words_); }
  static Iterator::End end() { return {}; }

 private:
  static std::uint64_t bit(HostId host) { return std::uint64_t{1} << (index(host) % kBlock); }

  std::vector<std::uint64_t> words_;
};

}  // namespace berth
