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
    curable = lesser.hosts();
    plugin->rule->keep_company(pod, view, curable);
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
      HostSet& undecided = view.sets().copy(curable);
      undecided -= hopeless;
      unexplained |= undecided;
    } else {
      curable.clear();
    }
    hopeless |= lasting.rejections.emplace_back(Rejection{reason, hosts - curable}).hosts;
  }
}

}  // namespace berth::kube
