// A rule that berth does not ship. Linked into the program, it shows that a rule needs no edit
// elsewhere.
//
// A pod with the label `seats` takes so many seats of a licence server that its node can reach. As
// berth reads no kind of its own for these, a CSIStorageCapacity stands for a server: its class is
// the product, its topology is the reach, and its capacity is the seats that are left.

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "kube/rules/cure.h"
#include "kube/rules/registry.h"

namespace berth::kube {
namespace {

const Symbol kSeats("seats");

std::int64_t seats_wanted(const Pod& pod) {
  const Symbol* label = pod.labels->find(kSeats);
  std::int64_t seats = 0;
  return label != nullptr && absl::SimpleAtoi(label->str(), &seats) ? seats : 0;
}

std::int64_t seats_left(const StorageCapacity* server) {
  return server != nullptr && server->largest ? server->largest->units() : 0;
}

class Licences final : public Rule {
 public:
  explicit Licences(Value args) : product_(args["product"].string()) {
    expect_arguments(args, {"product"});
  }

  Traits traits(const Pod& pod) const override {
    return {.reaches_other_nodes = seats_wanted(pod) > 0};
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override;

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    if (seats_wanted(pod) <= 0) return false;
    for (const HostId host : feasible) {
      HostSet& alone = view.sets().empty();
      alone.insert(host);
      tally.add(alone, static_cast<double>(seats_left(server_for(host, view))));
    }
    return true;
  }
  Score normalise(const Pod&, double points, PointRange range) const override {
    return share_of_most(points, range);
  }

  std::vector<Reservation> reserve(const Pod& pod, View& view, HostId host) const override {
    if (seats_wanted(pod) <= 0) return {};
    const StorageCapacity* server = server_for(host, view);
    StorageCapacity after = *server;
    after.largest = Quantity::from_units(seats_left(server) - seats_wanted(pod));
    return {{*server, after}};
  }

  const StorageCapacity* server_for(HostId host, View& view) const {
    for (const auto& [name, server] : view.cluster().catalog().all<StorageCapacity>()) {
      if (server.storage_class == product_ && server.nodes &&
          server.nodes->matches(view.cluster().node(host).labels)) {
        return &server;
      }
    }
    return nullptr;
  }

 private:
  Symbol product_;
};

std::int64_t seats_within_reach(const Obstacle& obstacle) {
  const auto& rule = static_cast<const Licences&>(*obstacle.reason.plugin->rule);
  return seats_left(rule.server_for(obstacle.host, obstacle.view));
}

std::string count_seats(const Obstacle& obstacle) {
  return fmt::format("{} seats left", seats_within_reach(obstacle));
}

bool ask_for_fewer(const Obstacle& obstacle, Cure& cure) {
  const std::int64_t left = seats_within_reach(obstacle);
  if (left == 0) return false;
  cure.add(fmt::format("ask for {} seats", left), distance::kModest);
  cure.pod.labels = edited(
      cure.pod.labels, [&](Labels& labels) { labels.set(kSeats, Symbol(std::to_string(left))); });
  return true;
}

constexpr Cause kTooFewSeats({"node(s) had too few licence seats", count_seats},
                             Cause::Eviction::kIsUseless, kStorageChanged, ask_for_fewer);

void Licences::filter(const Pod& pod, View& view, Candidates& candidates) const {
  const std::int64_t wanted = seats_wanted(pod);
  if (wanted <= 0) return;
  candidates.reject_if({&kTooFewSeats},
                       [&](HostId host) { return seats_left(server_for(host, view)) < wanted; });
}

constexpr RuleInfo kLicences("Licences", "SEATS", kFilter | kScore | kReserve, std::nullopt,
                             Depends::kOnObjects, make_rule<Licences>);

// In place of a line in the registry.
const RuleInfo* const kRegistered = registry().emplace_back(&kLicences);

}  // namespace
}  // namespace berth::kube
