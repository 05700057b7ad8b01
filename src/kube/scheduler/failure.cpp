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

// `counts` has the nodes whose reason is no rule's.
std::string histogram(const ReasonCounts& reasons, std::map<std::string, std::size_t> counts) {
  for (const auto& [reason, count] : reasons) {
    if (!reason.cause->wording.is_untold) counts[reason.text()] += count;
  }
  std::vector<std::string> parts;
  for (const auto& [text, count] : counts) {
    if (count != 0) parts.push_back(fmt::format("{} {}", count, text));
  }
  std::ranges::sort(parts);  // As text, so 14 comes before 4.
  return join(parts, ", ");
}

std::string describe(const Futility& futility, std::size_t nodes) {
  if (futility.errors.size() == 1) return futility.errors.front();
  if (!futility.errors.empty()) return fmt::format("[{}]", join(futility.errors, ", "));
  switch (futility.bar) {
    case Futility::Bar::kPolicy: return "not eligible due to preemptionPolicy=Never.";
    case Futility::Bar::kEarlierVictims:
      return "not eligible due to a terminating pod on the nominated node.";
    case Futility::Bar::kExtenders: return "no candidate node for preemption";
    case Futility::Bar::kNone: break;
  }
  const std::map<std::string, std::size_t> own{
      {"Preemption is not helpful for scheduling", futility.incurable},
      {"No preemption victims found for incoming pod", futility.without_victims}};
  return unavailable(nodes, histogram(futility.remaining, own));
}

}  // namespace

void ReasonCounts::add(const Reason& reason, std::size_t nodes) {
  if (nodes != 0) counts_[reason] += nodes;
}

std::shared_ptr<const Failure> with_note(Failure failure, std::string_view note) {
  (failure.untried.empty() ? failure.note : failure.untried) += note;
  return std::make_shared<const Failure>(std::move(failure));
}

std::string message_of(const Failure& failure) {
  if (!failure.untried.empty()) return failure.untried;
  const Remark futility{"preemption: " + describe(failure.futility, failure.nodes),
                        /*is_error=*/!failure.futility.errors.empty()};
  std::vector<std::string> remarks;
  for (const std::optional<Remark>& said : failure.remarks) {
    const Remark& remark = said ? *said : futility;
    if (remark.is_error) remarks.clear();
    if (!remark.text.empty()) remarks.push_back(remark.text);
    if (remark.is_error) break;
  }
  const std::string why =
      failure.refusal ? failure.refusal->text : histogram(failure.reasons, failure.objections);
  return fmt::format("{}{}{}{}", unavailable(failure.nodes, why), remarks.empty() ? "" : " ",
                     join(remarks, ", "), failure.note);
}

}  // namespace berth::kube
