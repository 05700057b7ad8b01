#include "kube/analysis/moves.h"

#include <fmt/core.h>

#include "base/text.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/listing.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {

bool make_moves(Cluster& cluster, Engine& engine, std::span<const Move> moves) {
  return std::ranges::all_of(moves, [&](const Move& move) {
    return unbind_with_fresh_claims(cluster, move.pod) &&
           place_on(cluster, engine, move.pod, move.to);
  });
}

void describe_moves(const Cluster& cluster, Fix& fix) {
  if (!fix.awaited.empty()) {
    fix.add(fmt::format("wait for the terminating {} to go", list_pods(cluster, fix.awaited, 5)),
            0);
  }
  std::vector<std::string> moves;
  moves.reserve(fix.moves.size());
  for (const auto [id, to] : fix.moves) {
    moves.push_back(
        fmt::format("{} to {}", cluster.pod(id).full_name(), cluster.node(to).name.str()));
  }
  if (moves.empty()) return;
  constexpr std::size_t kMostNamed = 16;
  const std::string list = moves.size() <= kMostNamed ? join(moves, " and ")
                                                      : fmt::format("{} pods: {}", moves.size(),
                                                                    list_some(moves, kMostNamed));
  fix.add("move " + list, distance::kModerate * static_cast<double>(moves.size()));
}

}  // namespace berth::kube
