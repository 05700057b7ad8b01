#include "kube/scheduler/diagnosis.h"

namespace berth::kube {
namespace {

// Takes out of `curable` those of the hosts where no eviction can cure the reason.
void drop_incurable(const Reason& reason, const HostSet& hosts, View& view, HostSet& curable) {
  if (!reason.eviction_may_help()) {
    curable -= hosts;
  } else if (reason.lacks_resource() && view.cluster().features().skips_small_nodes) {
    const SetPool::Loan loan(view.sets());
    HostSet& large_enough = view.sets().copy(hosts);
    view.cluster().ledger().keep_large_enough(reason.resource, reason.amount, large_enough);
    HostSet& too_small = view.sets().copy(hosts);
    too_small -= large_enough;
    curable -= too_small;
  }
}

}  // namespace

Diagnosis::Diagnosis(const Verdicts& verdicts, View& view) : curable(view.cluster().nodes()) {
  if (verdicts.refusal) {
    curable.clear();
    return;
  }
  const SetPool::Loan loan(view.sets());
  HostSet& unexplained = view.sets().copy(curable);
  HostSet& hit = view.sets().any();
  const auto report = [&](const Reason& reason) {
    std::size_t plain = hit.size();
    for (const auto& [worded, hosts] : verdicts.wordings) {
      if (worded.plugin != reason.plugin) continue;
      const std::size_t nodes = (hit & hosts).size();
      reasons.add(worded, nodes);
      plain -= nodes;
    }
    reasons.add(reason, plain);
    drop_incurable(reason, hit, view, curable);
    unexplained -= hit;
  };
  for (const auto& [host, own] : verdicts.with_nominees) {
    hit.clear();
    hit.insert(host);
    for (const Reason& reason : reported(own)) report(reason);
  }

  // The nodes that no earlier plugin has turned down, for one that gives every reason.
  HostSet& open = view.sets().any();
  const Reason* previous = nullptr;
  for (const auto& [reason, hosts] : verdicts.rejections) {
    const bool joins = previous != nullptr && is_reported_with(*previous, reason);
    if (!joins) open = unexplained;
    hit = joins && previous->is_like(reason) ? unexplained : open;
    hit &= hosts;
    report(reason);
    previous = &reason;
  }
}

}  // namespace berth::kube
