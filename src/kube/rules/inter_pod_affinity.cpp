#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "kube/rules/cure.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

using enum AffinityTerm::Kind;

const AffinityTerm& term_of(const Obstacle& obstacle) {
  return (*obstacle.pod.spec->pod_affinity)[obstacle.reason.which];
}

// "anti-affinity to app=web per kubernetes.io/hostname".
std::string name_term(const Obstacle& obstacle) {
  const AffinityTerm& term = term_of(obstacle);
  const std::optional<Selector>& labels = term.query->labels;
  std::string whom = "no pod";
  if (labels) whom = labels->empty() ? "any pod" : labels->str();
  return fmt::format("{} to {} per {}", term.kind == kForbidden ? "anti-affinity" : "affinity",
                     whom, term.topology_key.str());
}

bool make_preferred(const Obstacle& obstacle, Cure& cure) {
  constexpr std::int32_t kFullWeight = 100;
  const AffinityTerm& term = term_of(obstacle);
  cure.add(fmt::format("make the {} preferred instead of required", name_term(obstacle)),
           distance::kSerious);
  cure.edit(&PodSpec::pod_affinity, [&](PodAffinity& terms) {
    for (AffinityTerm& each : terms) {
      if (each != term) continue;
      each.weight = term.kind == kForbidden ? -kFullWeight : kFullWeight;
      each.kind = kPreferred;
    }
  });
  return true;
}

constexpr Cause kNoCompany({"node(s) didn't match pod affinity rules", name_term},
                           Cause::Eviction::kIsUseless,
                           kRoomFreed | kPodArrived | kSelectionChanged, make_preferred);
constexpr Cause kAvoidsOthers({"node(s) didn't match pod anti-affinity rules", name_term},
                              Cause::Eviction::kMayHelp, kRoomFreed | kSelectionChanged,
                              make_preferred);
constexpr Cause kAvoidedByOthers({"node(s) didn't satisfy existing pods anti-affinity rules"},
                                 Cause::Eviction::kMayHelp, kRoomFreed | kSelectionChanged,
                                 no_cure);

// Puts a pod near, or away from, the pods that its terms are about and those whose terms are about
// it.
class InterPodAffinity final : public Rule {
 public:
  InterPodAffinity(Value args, const Features& features)
      : has_loose_selectors_(features.loose_namespace_selectors) {
    expect_arguments(args, {"hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"});
    hard_weight_ =
        static_cast<std::int32_t>(decode_between(args["hardPodAffinityWeight"], 0, 100, 1));
    ignores_others_preferences_ = args["ignorePreferredTermsOfExistingPods"].boolean();
  }

  Traits traits(const Pod& pod) const override {
    const auto has = [&](AffinityTerm::Kind kind) {
      return std::ranges::count(*pod.spec->pod_affinity, kind, &AffinityTerm::kind) != 0;
    };
    return {.reaches_other_nodes = has(kRequired) || has(kForbidden),
            .needs_company = has(kRequired)};
  }

  // Thousands of terms that are each about all the pods of a large cluster take minutes to count,
  // and no other pod would be placed meanwhile.
  std::optional<std::string> unsupported(const Pod& pod, View& view) const override {
    constexpr std::size_t kFewTerms = 64;
    constexpr std::size_t kMostSteps = 100'000'000;
    const PodAffinity& terms = *pod.spec->pod_affinity;
    if (terms.size() <= kFewTerms) return std::nullopt;
    std::size_t steps = 0;
    absl::flat_hash_set<std::pair<const PodQuery*, const Topology*>> counts;
    for (const AffinityTerm& term : terms) {
      const bool is_new =
          counts.emplace(&*term.query, &view.nodes().topology(term.topology_key)).second;
      if (is_new) steps += view.pods().steps_to_count(*term.query);
    }
    if (steps <= kMostSteps) return std::nullopt;
    return fmt::format("spec.affinity: berth cannot evaluate {} terms that are about so many pods",
                       terms.size());
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    require_company(pod, view, candidates);
    const PodAffinity& terms = *pod.spec->pod_affinity;
    for (std::size_t which = 0; which < terms.size(); ++which) {
      if (terms[which].kind != kForbidden) continue;
      candidates.narrow({&kAvoidsOthers, which}, [&](HostSet& hosts) {
        view.pods().remove_near(own_query(terms[which]), domains_of(terms[which], view), hosts);
      });
    }
    candidates.narrow({&kAvoidedByOthers},
                      [&](HostSet& hosts) { view.pods().remove_forbidding(pod, hosts); });
  }

  // A whole zone may be closed by pods that are on a few of its nodes. Only there can evictions
  // open it.
  void keep_curable(const Reason& reason, const Pod& pod, View& view,
                    HostSet& hosts) const override {
    if (reason.cause != &kAvoidsOthers) return;
    view.pods().keep_hosting(own_query((*pod.spec->pod_affinity)[reason.which]), pod.priority,
                             hosts);
  }

  // Company matches every required term, so also the first.
  void keep_company(const Pod& pod, View& view, HostSet& hosts) const override {
    const auto first = std::ranges::find(*pod.spec->pod_affinity, kRequired, &AffinityTerm::kind);
    if (first == pod.spec->pod_affinity->end()) return hosts.clear();
    view.pods().keep_hosting(own_query(*first), pod.priority, hosts);
  }

  void limit_replicas(const Pod& pod, View& view, const HostSet& hosts,
                      std::span<std::int32_t> most) const override {
    for (const AffinityTerm& term : *pod.spec->pod_affinity) {
      if (term.kind != kForbidden || !matches(*term.query, pod.ns, *pod.labels, view.catalog())) {
        continue;
      }
      const HostSet& labelled = view.nodes().topology(term.topology_key).grouped();
      for (const HostId host : hosts) {
        if (labelled.contains(host)) most[index(host)] = std::min(most[index(host)], 1);
      }
    }
  }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    const PodAffinity& terms = *pod.spec->pod_affinity;
    if (ignores_others_preferences_ &&
        std::ranges::count(terms, kPreferred, &AffinityTerm::kind) == 0) {
      return false;
    }
    view.pods().for_each_term_about(pod, [&](const PodIndex::Carriers& carriers) {
      if (carriers.kind == kForbidden) return;
      tally.add(carriers.counts, carriers.kind == kRequired ? hard_weight_ : 1);
    });
    for (const AffinityTerm& term : terms) {
      if (term.kind != kPreferred) continue;
      const auto [whole, exception] =
          view.pods().count_in_parts(own_query(term), domains_of(term, view));
      tally.add(whole, term.weight);
      if (exception != nullptr) tally.add(*exception, -term.weight);
    }
    return true;
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    if (range.most == range.least) return 0;
    return static_cast<Score>(kMaxScore * ((points - range.least) / (range.most - range.least)));
  }

 private:
  // Of a term of the pod being placed.
  Interned<PodQuery> own_query(const AffinityTerm& term) const {
    const std::optional<Selector>& selector = term.query->namespace_selector;
    if (!has_loose_selectors_ || !selector || selector->empty() || !selector->matches(Labels())) {
      return term.query;
    }
    return edited(term.query, [](PodQuery& query) { query.namespace_selector = Selector(); });
  }

  static const Topology& domains_of(const AffinityTerm& term, View& view) {
    return view.nodes().topology(term.topology_key);
  }

  // Only a pod that matches all required terms at once is company.
  void require_company(const Pod& pod, View& view, Candidates& candidates) const {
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
      return view.pods().count(company, domains_of(term, view));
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
      candidates.keep(near, {&kNoCompany, which});
    }
  }

  bool has_loose_selectors_;
  std::int32_t hard_weight_ = 0;
  bool ignores_others_preferences_ = false;
};

}  // namespace

extern const RuleInfo kInterPodAffinity("InterPodAffinity", "POD-AFF",
                                        kPreFilter | kFilter | kPreScore | kScore, 2,
                                        Depends::kOnPods, make_rule<InterPodAffinity>);

}  // namespace berth::kube
