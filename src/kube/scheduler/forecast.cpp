#include "kube/scheduler/forecast.h"

namespace berth::kube {

Forecast::Forecast(const Filtering& filtering, const Verdicts& verdicts, Residents::Tier& lesser,
                   View& view)
    : lasting{.wordings = verdicts.wordings},
      hopeless(view.sets().width()),
      unsure(verdicts.feasible | view.cluster().promised()) {
  const Pod& pod = filtering.pod();
  const SetPool::Loan loan(view.sets());
  HostSet& curable = view.sets().any();
  for (const Plugin* plugin : filtering.profile().filters()) {
    plugin->rule->keep_company(pod, view, curable = lesser.hosts());
    unsure |= curable;
  }
  unexplained = unsure;
  for (const auto& [reason, hosts] : verdicts.rejections) {
    curable = hosts;
    if (reason.lacks_room()) {
      lesser.keep_freeable(reason.resource, reason.amount, curable);
    } else if (reason.plugin->info->depends == Depends::kOnPods) {
      reason.plugin->rule->keep_curable(reason, pod, view, curable);
      unsure |= curable;
      unexplained |= view.sets().copy(curable) -= hopeless;
    } else {
      curable.clear();
    }
    hopeless |= lasting.rejections.emplace_back(Rejection{reason, hosts - curable}).hosts;
  }
}

}  // namespace berth::kube
