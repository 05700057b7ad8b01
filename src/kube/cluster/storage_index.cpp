#include "kube/cluster/storage_index.h"

namespace berth::kube {

void StorageIndex::forget_capacities() {
  capacities_.clear();
  points_.clear();
}

void StorageIndex::follow(const Change& change) {
  if (!places_) return;
  if (change.kind == Change::Kind::kNode && places_->refresh(change.host)) {
    if (stock_) stock_->refresh(change.host);
    for (auto& [storage_class, capacities] : capacities_) capacities.refresh(change.host);
    forget_points({&change.host, 1});
  }
  if (change.is_of<Volume>() && stock_) forget_points(stock_->refresh(cluster_.name_in(change)));
  if (change.is_of<StorageClass>() || change.is_of<CsiDriver>()) points_.clear();
}

bool StorageIndex::is_overgrown() const {
  constexpr std::size_t kSlack = 4096;
  const Catalog& catalog = cluster_.catalog();
  const std::size_t needed = catalog.all<Volume>().size() + catalog.all<StorageCapacity>().size();
  return places_ && places_->size() > kSlack + 2 * needed;
}

VolumeStock& StorageIndex::stock() { return stock_ ? *stock_ : stock_.emplace(cluster_, places()); }

const CapacityIndex& StorageIndex::capacities(const Symbol& storage_class) {
  return capacities_.try_emplace(storage_class, cluster_, places(), storage_class).first->second;
}

StorageIndex::Points& StorageIndex::points_for(const void* rule, std::vector<ClaimSpec> claims) {
  constexpr std::size_t kMostPoints = std::size_t{1} << 20;
  const std::size_t width = sets_.width();
  if (points_.size() > 1 + kMostPoints / width) points_.clear();
  Points& points = points_[{rule, std::move(claims)}];
  points.by_host.resize(width);
  points.known.resize(width);
  return points;
}

Places& StorageIndex::places() {
  return places_ ? *places_ : places_.emplace(cluster_, nodes_, sets_);
}

void StorageIndex::forget_points(std::span<const HostId> hosts) {
  for (auto& [key, points] : points_) {
    for (const HostId host : hosts) points.known.erase(host);
  }
}

}  // namespace berth::kube
