#include "kube/scheduler/failure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

std::string unavailable(std::size_t nodes, std::string_view why) {
  const std::string start = fmt::format("0/{} nodes are available:", nodes);
  return why.empty() ? start : fmt::format("{} {}.", start, why);
}

std::string histogram(const ReasonCounts& reasons, const Futility& futility = {}) {
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, std::string_view text) {
    if (count != 0) parts.push_back(fmt::format("{} {}", count, text));
  };
  for (const auto& [reason, count] : reasons) {
    if (!reason.cause->wording.is_untold) add(count, reason.text());
  }
  add(futility.incurable, "Preemption is not helpful for scheduling");
  add(futility.without_victims, "No preemption victims found for incoming pod");
  std::ranges::sort(parts);  // As text, so 14 comes before 4.
  return join(parts, ", ");
}

std::string describe(const Futility& futility, std::size_t nodes) {
  switch (futility.bar) {
    case Futility::Bar::kPolicy: return "not eligible due to preemptionPolicy=Never.";
    case Futility::Bar::kEarlierVictims:
      return "not eligible due to a terminating pod on the nominated node.";
    case Futility::Bar::kNone: break;
  }
  return unavailable(nodes, histogram(futility.remaining, futility));
}

}  // namespace

void ReasonCounts::add(const Reason& reason, std::size_t nodes) {
  if (nodes != 0) counts_[reason] += nodes;
}

std::string message_of(const Failure& failure) {
  if (!failure.untried.empty()) return failure.untried;
  const std::string futility = describe(failure.futility, failure.nodes);
  std::vector<std::string> remarks;
  for (const Plugin* plugin : failure.postfilters) {
    const Remark remark = plugin->rule->postfilter(failure.refusal.has_value(), futility);
    if (remark.is_error) remarks.clear();
    if (!remark.text.empty()) remarks.push_back(remark.text);
    if (remark.is_error) break;
  }
  return fmt::format("{}{}{}{}",
                     unavailable(failure.nodes, failure.refusal ? failure.refusal->text
                                                                : histogram(failure.reasons)),
                     remarks.empty() ? "" : " ", join(remarks, ", "), failure.note);
}

}  // namespace berth::kube
