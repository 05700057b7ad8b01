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

Diagnosis::Diagnosis(const Verdicts& verdicts, HostSet nodes, View& view)
    : curable(std::move(nodes)) {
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
      const std::size_t count = (hit & hosts).size();
      reasons.add(worded, count);
      plain -= count;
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
  std::span<const Rejection> joined;
  for (const Rejection& rejection : verdicts.rejections) {
    const Reason& reason = rejection.reason;
    if (joined.empty() || !is_reported_with(joined.front().reason, reason)) {
      open = unexplained;
      joined = {&rejection, 0};
    }
    hit = open;
    hit &= rejection.hosts;
    // A node gives each reason once. A pod lacks each resource at most once, and may lack
    // thousands.
    for (const Rejection& earlier : reason.lacks_room() ? joined.first(0) : joined) {
      if (earlier.reason.is_like(reason)) hit -= earlier.hosts;
    }
    report(reason);
    joined = {joined.data(), joined.size() + 1};
  }
}

}  // namespace berth::kube
