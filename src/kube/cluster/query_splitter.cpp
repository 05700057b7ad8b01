#include "kube/cluster/query_splitter.h"

#include <algorithm>

#include "base/intern.h"

namespace berth::kube {

const QuerySplitter::Parts* QuerySplitter::split(const Interned<PodQuery>& query) {
  if (!query->labels ||
      std::ranges::count(query->labels->requirements, Operator::kNotIn, &Requirement::op) == 0) {
    return nullptr;
  }
  const auto [entry, is_new] = known_.try_emplace(query);
  if (is_new) entry->second = work_out(*query);
  return entry->second ? &*entry->second : nullptr;
}

std::optional<QuerySplitter::Parts> QuerySplitter::work_out(const PodQuery& query) {
  // Where few queries share a whole, their exceptions may be large, and one count is quicker.
  constexpr std::size_t kFewSharers = 3;
  constexpr std::size_t kMostTried = 4;
  const std::vector<Requirement>& requirements = query.labels->requirements;
  for (std::size_t i = 0, tried = 0; i < requirements.size() && tried < kMostTried; ++i) {
    if (requirements[i].op != Operator::kNotIn) continue;
    ++tried;
    PodQuery rest = query;
    rest.labels->requirements.erase(rest.labels->requirements.begin() +
                                    static_cast<std::ptrdiff_t>(i));
    Interned<PodQuery> whole = intern(std::move(rest));
    if (++sharers_[whole] <= kFewSharers) continue;
    PodQuery exception = query;
    exception.labels->requirements[i].op = Operator::kIn;
    return Parts{std::move(whole), intern(std::move(exception))};
  }
  return std::nullopt;
}

}  // namespace berth::kube
