#include "kube/scheduler/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

// Takes out of `curable` those of the hosts where no eviction can cure the reason.
void drop_incurable(const Reason& reason, const HostSet& hosts, View& view, HostSet& curable) {
  if (!reason.eviction_may_help()) {
    curable -= hosts;
  } else if (reason.cause == Cause::kInsufficient && reason.resource != kPods) {
    const SetPool::Loan loan(view.sets());
    HostSet& large_enough = view.sets().copy(hosts);
    view.cluster().ledger().keep_large_enough(reason.resource, reason.amount, large_enough);
    curable -= view.sets().copy(hosts) -= large_enough;
  }
}

}  // namespace

std::string ReasonCounts::sentence(std::size_t nodes) const {
  std::vector<std::string> parts;
  parts.reserve(counts_.size());
  for (const auto& [text, count] : counts_) parts.push_back(fmt::format("{} {}", count, text));
  std::ranges::sort(parts);  // As text, so 14 comes before 4.
  return fmt::format("0/{} nodes are available: {}.", nodes, join(parts, ", "));
}

Diagnosis::Diagnosis(const Verdicts& verdicts, View& view) : curable(view.cluster().nodes()) {
  const std::size_t nodes = view.cluster().node_count();
  if (verdicts.refusal) {
    sentence = fmt::format("0/{} nodes are available: {}.", nodes, verdicts.refusal->text);
    curable.clear();
    return;
  }
  const SetPool::Loan loan(view.sets());
  ReasonCounts counts;
  HostSet& unexplained = view.sets().copy(curable);
  HostSet& hit = view.sets().any();
  for (const auto& [host, reasons] : verdicts.with_nominees) {
    unexplained.erase(host);
    hit.clear();
    hit.insert(host);
    for (const Reason& reason : reported(reasons)) {
      counts.add(reason.text(), 1);
      drop_incurable(reason, hit, view, curable);
    }
  }

  // `open` is what the current plugin has to explain; it shrinks as a reason hides later ones.
  HostSet& open = view.sets().any();
  const Reason* previous = nullptr;
  for (const auto& [reason, hosts] : verdicts.rejections) {
    const bool joins =
        previous != nullptr && previous->plugin() == reason.plugin() && !reason.hides_later_ones();
    const bool repeats =
        joins && previous->cause == reason.cause && previous->resource == reason.resource;
    if (!joins) open = unexplained;
    (hit = repeats ? unexplained : open) &= hosts;
    counts.add(reason.text(), hit.size());
    drop_incurable(reason, hit, view, curable);
    unexplained -= hit;
    previous = &reason;
  }
  sentence = counts.sentence(nodes);
}

std::string failure_message(const Profile& profile, const Verdicts& verdicts,
                            const Diagnosis& diagnosis, const std::string& preemption) {
  std::vector<std::string> parts;
  for (const Plugin plugin : profile.settings().postfilters) {
    if (plugin == Plugin::kDefaultPreemption) {
      parts.push_back("preemption: " + preemption);
    } else if (verdicts.refusal) {
      // A refusal stops DynamicResources before it has made the notes that it then looks for.
      return diagnosis.sentence + " not found";
    } else {
      parts.emplace_back("no new claims to deallocate");
    }
  }
  return parts.empty() ? diagnosis.sentence : diagnosis.sentence + " " + join(parts, ", ");
}

}  // namespace berth::kube
