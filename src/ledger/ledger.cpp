#include "ledger/ledger.h"

#include <algorithm>
#include <cassert>

namespace berth {

void Ledger::grow(std::size_t hosts) {
  if (hosts <= width()) return;
  zeros_.resize(blocks_for(hosts) * kBlock);
  for (Book& book : books_) {
    for (Aligned<Amount>& written : book.accounts) {
      if (!written.empty()) written.resize(width());
    }
    extend_gauges(book);
  }
}

Demand Ledger::demand(Account account, ResourceId resource, Amount amount, Score weight) const {
  assert(account == Account::kUsed || account == Account::kPadded);
  return {column(Account::kCapacity, resource).data(), column(account, resource).data(), amount,
          weight};
}

std::optional<Gauge> Ledger::gauge(ResourceId resource) const {
  if (capacity_ceiling(resource) == 0) return std::nullopt;
  const Book& book = books_[index(resource)];
  return Gauge{book.per_unit.data(), book.free.data(), book.padded_free.data()};
}

void Ledger::set(Account account, ResourceId resource, HostId host, Amount amount) {
  assert(amount >= 0 && index(host) < width());
  if (index(resource) >= books_.size()) books_.resize(index(resource) + 1);
  Book& book = books_[index(resource)];
  Aligned<Amount>& target = book.accounts[static_cast<std::size_t>(account)];
  if (target.empty()) {
    if (amount == 0) return;
    target.resize(width());
    extend_gauges(book);
  }
  target[index(host)] = amount;
  if (account == Account::kCapacity) book.ceiling = std::max(book.ceiling, amount);
  if (book.ceiling != 0) update_gauges(account, resource, host);
}

void Ledger::extend_gauges(Book& book) {
  const std::size_t size = book.accounts[static_cast<std::size_t>(Account::kCapacity)].size();
  book.per_unit.resize(size, Gauge::percent_per_unit(0));
  book.free.resize(size, Gauge::percent_free(0, 0));
  book.padded_free.resize(size, Gauge::percent_free(0, 0));
  book.vacant.resize(size);
}

void Ledger::update_gauges(Account account, ResourceId resource, HostId host) {
  Book& book = books_[index(resource)];
  const Amount capacity = get(Account::kCapacity, resource, host);
  const auto read = [&](Account used, Aligned<float>& gauge) {
    if (account != used && account != Account::kCapacity) return;
    gauge[index(host)] = Gauge::percent_free(capacity, get(used, resource, host));
  };
  read(Account::kUsed, book.free);
  read(Account::kPadded, book.padded_free);
  if (account == Account::kCapacity) book.per_unit[index(host)] = Gauge::percent_per_unit(capacity);
  if (account <= Account::kUsed) book.vacant.set(host, free(resource, host) > 0);
}

void Ledger::add(Account account, ResourceId resource, HostId host, Sum change) {
  const Sum sum = exact(account, resource, host) + change;
  if (sum > kMostAmount) {
    excess_[{account, resource, host}] = sum - kMostAmount;
  } else if (!excess_.empty()) {
    excess_.erase({account, resource, host});
  }
  set(account, resource, host, saturated(sum));
}

Sum Ledger::excess(Account account, ResourceId resource, HostId host) const {
  const auto found = excess_.find({account, resource, host});
  return found != excess_.end() ? found->second : 0;
}

void Ledger::keep_fitting(ResourceId resource, Amount amount, HostSet& hosts) const {
  assert(hosts.width() == width());
  if (amount == 1 && capacity_ceiling(resource) != 0) {
    hosts &= books_[index(resource)].vacant;
    return;
  }
  kernels().keep_fitting(column(Account::kCapacity, resource).data(),
                         column(Account::kUsed, resource).data(), amount, hosts.words());
}

void Ledger::keep_large_enough(ResourceId resource, Amount amount, HostSet& hosts) const {
  assert(hosts.width() == width());
  kernels().keep_fitting(column(Account::kCapacity, resource).data(), zeros_.data(), amount,
                         hosts.words());
}

}  // namespace berth
