#pragma once

#include <memory>
#include <vector>

#include "base/require.h"
#include "ledger/host_set.h"

namespace berth {

// Lends out sets for the length of one calculation, which then allocates nothing.
class SetPool {
 public:
  // Takes back, when it goes, every set lent since it came.
  class Loan {
   public:
    explicit Loan(SetPool& pool) : pool_(pool), mark_(pool.lent_) { ++pool.loans_; }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      pool_.lent_ = mark_;
      --pool_.loans_;
    }

   private:
    SetPool& pool_;
    std::size_t mark_;
  };

  explicit SetPool(std::size_t width) : width_(width) {}

  std::size_t width() const { return width_; }
  bool is_lending() const { return loans_ != 0; }

  // Its members are whatever its last user left.
  HostSet& any() {
    require(is_lending(), "a set can be borrowed only under a Loan");
    if (lent_ == sets_.size()) sets_.push_back(std::make_unique<HostSet>(width_));
    return *sets_[lent_++];
  }
  HostSet& empty() {
    HostSet& set = any();
    set.clear();
    return set;
  }
  HostSet& copy(const HostSet& original) { return any() = original; }

 private:
  std::size_t width_;
  std::vector<std::unique_ptr<HostSet>> sets_;
  std::size_t lent_ = 0;
  int loans_ = 0;
};

}  // namespace berth
