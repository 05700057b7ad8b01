#pragma once

#include "kube/scheduler/filtering.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {

// What sets can tell of each node's verdicts once its lesser pods have gone. The tier must be
// settled. Taking pods away breaks no rule that holds with them all, unless they are company.
struct Forecast {
  Forecast(const Filtering& filtering, const Verdicts& verdicts, Residents::Tier& lesser,
           View& view);

  // The rejections that are sure to stay, and all of their hosts.
  Verdicts lasting;
  HostSet hopeless;
  // The hosts that have a verdict that only a trial can tell, and those where it may come first.
  HostSet unsure;
  HostSet unexplained;
};

}  // namespace berth::kube
