#pragma once

#include <atomic>
#include <memory>

#include "openstack/messaging/message.h"
#include "openstack/nova_live/claim_watch.h"
#include "openstack/nova_live/journal.h"
#include "openstack/nova_live/live_cloud.h"
#include "openstack/nova_live/meters.h"
#include "openstack/nova_live/routed_networks.h"

namespace berth::nova {

// What the workers of one service share.
struct Commons {
  Commons(const openstack::ConfigFile& nova_conf, const std::string& decision_log, bool is_strict);

  const bool strict;
  const DatabaseUrls urls;
  PlacementAccess placement;
  std::optional<RoutedNetworks> routed_networks;
  ClaimWatch claims;
  Journal journal;
  Meters meters;
  // Counts the news that aggregates may have changed.
  std::atomic<std::uint64_t> aggregate_changes = 0;
};

// Answers `select_destinations`, one call at a time, from a copy of the hosts that is its own.
class Worker {
 public:
  // `commons` must outlive it.
  Worker(Commons& commons, Config config);

  // Brings its hosts up to date, and returns their number. Throws ServerError.
  std::size_t refresh();
  messaging::Outcome select_destinations(const messaging::Message& call);

 private:
  Plan schedule(const messaging::Message& call, CallRecord& record);
  std::vector<Claim> unused_claims(placement::Client& client,
                                   const std::vector<std::string>& servers);
  bool is_abandoned(const std::vector<std::string>& servers);
  void report(const CallRecord& record, const Plan& plan);

  Commons& commons_;
  LiveCloud cloud_;
  std::unique_ptr<Supply> supply_;
  std::uint64_t aggregate_changes_ = 0;
  std::map<std::string, std::string> cells_reported_;
};

}  // namespace berth::nova
