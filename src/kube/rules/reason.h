#pragma once

#include <string>

#include "kube/model/resources.h"
#include "kube/rules/plugin.h"

namespace berth::kube {

enum class Cause : std::uint8_t {
  kCordoned,
  kOtherNodeNamed,
  kTaint,
  kNotListedByName,
  kEnforcedAffinity,
  kNodeAffinity,
  kHostPort,
  kInsufficient,
  kDiskInUse,
  kClaimInUse,
  kVolumeLimit,
  kVolumeElsewhere,
  kVolumeMissing,
  kNoVolume,
  kNoStorage,
  kVolumeZone,
  kSpreadLabelMissing,
  kSpreadSkew,
  kPodAffinity,
  kPodAntiAffinity,
  kOthersAntiAffinity,
};

// Why a rule turns nodes down.
struct Reason {
  Cause cause;
  // Of kInsufficient.
  ResourceName resource;
  Amount amount = 0;
  // Which of the pod's hard spread constraints, affinity terms, host ports or mounts it is about.
  std::size_t which = 0;

  Plugin plugin() const;
  // To the letter as kube-scheduler words it.
  std::string text() const;
  // Whether taking pods off the node might cure it.
  bool eviction_may_help() const;
  // kube-scheduler reports a node's first reason only, but for a plugin that gives several at once.
  bool hides_later_ones() const;
};

}  // namespace berth::kube
