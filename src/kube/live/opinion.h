#pragma once

#include "kube/scheduler/engine.h"

namespace berth::kube {

// What berth makes of another scheduler's decision.
struct Opinion {
  // The mildest first. The manual explains them where it describes the shadow.
  enum class Kind : std::uint8_t { kAgrees, kSampled, kDiffers, kRefuses, kPlaces, kUnknown };

  Kind kind = Kind::kAgrees;
  // The rule that the two differ on most, if there is one.
  std::string plugin;
  // A sentence, unless it agrees.
  std::string why;

  bool is_disagreement() const { return kind > Kind::kSampled && kind != Kind::kUnknown; }
};
std::string_view to_string(Opinion::Kind kind);

// `node` is empty if that scheduler has found none. `percentage` is its percentageOfNodesToScore.
Opinion opinion_of(const Cluster& cluster, const Examination& examination, const Symbol& node,
                   std::int64_t percentage);

}  // namespace berth::kube
