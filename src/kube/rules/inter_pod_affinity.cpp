#include <algorithm>

#include "base/intern.h"
#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

using enum AffinityTerm::Kind;

// In the terms of the pod being placed, kube-scheduler lets a namespace selector that would match a
// namespace without labels match every namespace.
Interned<PodQuery> own_query(const AffinityTerm& term) {
  const std::optional<Selector>& selector = term.query->namespace_selector;
  if (!selector || selector->empty() || !selector->matches(Labels())) return term.query;
  return edited(term.query, [](PodQuery& query) { query.namespace_selector = Selector(); });
}

// Puts a pod near, or away from, the pods that its terms are about and those whose terms are about
// it.
class InterPodAffinity final : public Rule {
 public:
  explicit InterPodAffinity(PodAffinitySettings settings) : settings_(settings) {}

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    require_company(pod, view, candidates);
    const PodAffinity& terms = *pod.spec->pod_affinity;
    for (std::size_t which = 0; which < terms.size(); ++which) {
      if (terms[which].kind != kForbidden) continue;
      candidates.narrow({.cause = Cause::kPodAntiAffinity, .which = which},
                        [&](HostSet& hosts) { count(terms[which], view).remove_above(0, hosts); });
    }
    candidates.narrow({Cause::kOthersAntiAffinity}, [&](HostSet& hosts) {
      view.pods().for_each_term_about(pod, [&](const PodIndex::Carriers& carriers) {
        if (carriers.kind == kForbidden) carriers.counts.remove_above(0, hosts);
      });
    });
  }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    bool has_preferences = false;
    for (const AffinityTerm& term : *pod.spec->pod_affinity) {
      if (term.kind != kPreferred) continue;
      has_preferences = true;
      tally.add(count(term, view), term.weight);
    }
    if (settings_.ignores_others_preferences && !has_preferences) return false;
    view.pods().for_each_term_about(pod, [&](const PodIndex::Carriers& carriers) {
      if (carriers.kind == kForbidden) return;
      tally.add(carriers.counts,
                carriers.kind == kRequired ? settings_.hard_weight : carriers.weight);
    });
    return true;
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    if (range.most == range.least) return 0;
    return static_cast<Score>(kMaxScore * ((points - range.least) / (range.most - range.least)));
  }

 private:
  static const GroupCounts& count(const AffinityTerm& term, View& view) {
    return view.pods().count(own_query(term), view.nodes().topology(term.topology_key));
  }

  // Only a pod that matches all required terms at once is company.
  static void require_company(const Pod& pod, View& view, Candidates& candidates) {
    const PodAffinity& terms = *pod.spec->pod_affinity;
    std::vector<Interned<PodQuery>> queries;
    for (const AffinityTerm& term : terms) {
      if (term.kind == kRequired) queries.push_back(own_query(term));
    }
    if (queries.empty()) return;
    Interned<PodQuery> company = queries.front();
    if (queries.size() > 1) {
      company = edited(
          company, [&](PodQuery& query) { query.also.assign(queries.begin() + 1, queries.end()); });
    }
    const auto counts_for = [&](const AffinityTerm& term) -> const GroupCounts& {
      return view.pods().count(company, view.nodes().topology(term.topology_key));
    };
    // The first of a group that keeps together may go anywhere, or none could ever start.
    bool is_first = matches(*company, pod.ns, *pod.labels, view.catalog());
    for (const AffinityTerm& term : terms) {
      if (term.kind == kRequired && !counts_for(term).empty()) is_first = false;
    }
    for (std::size_t which = 0; which < terms.size(); ++which) {
      if (terms[which].kind != kRequired) continue;
      const GroupCounts& counts = counts_for(terms[which]);
      HostSet& near = is_first ? view.sets().copy(counts.groups().grouped()) : view.sets().empty();
      counts.add_above(0, near);
      candidates.keep(near, {.cause = Cause::kPodAffinity, .which = which});
    }
  }

  PodAffinitySettings settings_;
};

}  // namespace

std::unique_ptr<Rule> inter_pod_affinity(PodAffinitySettings settings) {
  return std::make_unique<InterPodAffinity>(settings);
}

}  // namespace berth::kube
