#include "ledger/ledger.h"

#include <algorithm>
#include <cassert>

#include "base/error.h"
#include "ledger/kernels.h"

namespace berth {

Amount checked_sum(Amount a, Amount b) {
  Amount sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    throw InputError("amounts add up to more than 9223372036854775807, the most that berth counts");
  }
  return sum;
}

void Ledger::grow(std::size_t hosts) {
  if (hosts <= room()) return;
  zeros_.resize(blocks_for(hosts) * kBlock);
  for (auto& accounts : columns_) {
    for (Column& written : accounts) {
      if (!written.empty()) written.resize(room());
    }
  }
}

void Ledger::set(Account account, ResourceId resource, HostId host, Amount amount) {
  assert(amount >= 0 && index(host) < room());
  if (index(resource) >= columns_.size()) {
    columns_.resize(index(resource) + 1);
    ceilings_.resize(columns_.size());
  }
  Column& target = columns_[index(resource)][static_cast<std::size_t>(account)];
  if (target.empty()) {
    if (amount == 0) return;
    target.resize(room());
  }
  target[index(host)] = amount;
  if (account == Account::kCapacity) {
    ceilings_[index(resource)] = std::max(ceilings_[index(resource)], amount);
  }
}

void Ledger::add(Account account, ResourceId resource, HostId host, Amount change) {
  set(account, resource, host, checked_sum(get(account, resource, host), change));
}

void Ledger::keep_fitting(ResourceId resource, Amount amount, HostSet& hosts) const {
  assert(hosts.room() == room());
  kernels().keep_fitting(column(Account::kCapacity, resource).data(),
                         column(Account::kUsed, resource).data(), amount, hosts.words());
}

void Ledger::keep_large_enough(ResourceId resource, Amount amount, HostSet& hosts) const {
  assert(hosts.room() == room());
  kernels().keep_fitting(column(Account::kCapacity, resource).data(), zeros_.data(), amount,
                         hosts.words());
}

}  // namespace berth
