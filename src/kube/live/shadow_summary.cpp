#include "kube/live/shadow_summary.h"

#include <fmt/core.h>

#include "base/text.h"
#include "document/table.h"
#include "document/writer.h"

namespace berth::kube {

void ShadowSummary::expect() {
  const std::lock_guard lock(mutex_);
  ++unjudged_;
}

void ShadowSummary::add(const std::string& pod, const Opinion& opinion) {
  const std::lock_guard lock(mutex_);
  --unjudged_;
  ++total_;
  ++counts_[opinion.kind];
  if (!opinion.is_disagreement()) return;
  Disagreement& alike = disagreements_[{opinion.kind, opinion.plugin}];
  alike = {alike.count + 1, pod, opinion.why};
}

std::int64_t ShadowSummary::count(Opinion::Kind kind) const {
  const std::lock_guard lock(mutex_);
  const auto found = counts_.find(kind);
  return found != counts_.end() ? found->second : 0;
}

void ShadowSummary::write(Writer& writer) const {
  const std::lock_guard lock(mutex_);
  writer.begin_object().field("decisions", total_).field("unjudged", unjudged_);
  writer.key("opinions").object([&] {
    for (const auto& [kind, number] : counts_) writer.field(to_string(kind), number);
  });
  writer.key("disagreements").begin_array();
  for (const auto& [key, each] : disagreements_) {
    writer.begin_object().field("opinion", to_string(key.first));
    writer.field_or_null("plugin", key.second).field("count", each.count);
    writer.key("example").begin_object().field("pod", each.pod).field("why", each.why);
    writer.end_object().end_object();
  }
  writer.end_array().end_object();
}

void ShadowSummary::show(Page& page) const {
  using enum Opinion::Kind;
  const std::lock_guard lock(mutex_);
  if (total_ == 0 && unjudged_ == 0) {
    page.paragraph("berth saw no decision of your scheduler.", Tone::kStrong);
    return;
  }
  page.paragraph(
      fmt::format("berth agreed with {} of {}, and disagreed with {}.", count(kAgrees),
                  counted(total_, "decision"), count(kDiffers) + count(kRefuses) + count(kPlaces)),
      Tone::kStrong);
  const auto mention = [&](std::int64_t number, std::string_view what) {
    if (number != 0) page.paragraph(fmt::format("{} {}", number, what));
  };
  mention(count(kSampled), "chose a lesser node that may have been the best of those looked at.");
  mention(count(kUnknown), "could not be judged. The journal says why.");
  mention(unjudged_, "more have not been judged yet.");
  if (disagreements_.empty()) return;
  Table table{{"OPINION", "PLUGIN", ">COUNT", "EXAMPLE"}};
  for (const auto& [key, each] : disagreements_) {
    table.add({std::string(to_string(key.first)), key.second, std::to_string(each.count),
               each.pod + ": " + each.why});
  }
  page.gap();
  page.table(table);
}

}  // namespace berth::kube
