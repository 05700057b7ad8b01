#pragma once

#include <memory>
#include <vector>

#include "ledger/host_set.h"

namespace berth {

// Lends out sets for the length of one calculation, which then allocates nothing.
class SetPool {
 public:
  // Takes back, when it goes, every set lent since it came.
  class Loan {
   public:
    explicit Loan(SetPool& pool) : pool_(pool), mark_(pool.lent_) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool_.lent_ = mark_; }

   private:
    SetPool& pool_;
    std::size_t mark_;
  };

  explicit SetPool(std::size_t room) : room_(room) {}

  std::size_t room() const { return room_; }

  // Its members are whatever its last user left.
  HostSet& any() {
    if (lent_ == sets_.size()) sets_.push_back(std::make_unique<HostSet>(room_));
    return *sets_[lent_++];
  }
  HostSet& empty() {
    HostSet& set = any();
    set.clear();
    return set;
  }
  HostSet& copy(const HostSet& original) { return any() = original; }

 private:
  std::size_t room_;
  std::vector<std::unique_ptr<HostSet>> sets_;
  std::size_t lent_ = 0;
};

}  // namespace berth
