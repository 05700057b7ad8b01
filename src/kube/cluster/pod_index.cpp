#include "kube/cluster/pod_index.h"

#include <algorithm>

#include "base/require.h"

namespace berth::kube {
namespace {

bool selects_namespace(const Selector& selector, const Symbol& ns, const Catalog& catalog) {
  if (selector.empty()) return true;
  if (const auto* known = catalog.find<Namespace>(ns)) return selector.matches(known->labels);
  Labels implied;
  implied.set(kNamespaceLabel, ns);
  return selector.matches(implied);
}

bool reads_labels_of_namespaces(const PodQuery& query) {
  return (query.namespace_selector && !query.namespace_selector->empty()) ||
         std::ranges::any_of(query.also,
                             [](const auto& other) { return reads_labels_of_namespaces(*other); });
}

// One for anything of a usual size, and more for what takes the memory of many such.
constexpr std::size_t weight_of(std::size_t names) { return 1 + names / 64; }

std::size_t weight_of(const PodQuery& query) {
  std::size_t names = query.namespaces.size() + query.also.size();
  for (const std::optional<Selector>* selector : {&query.labels, &query.namespace_selector}) {
    if (!*selector) continue;
    for (const Requirement& each : (*selector)->requirements) names += 1 + each.values.size();
  }
  return weight_of(names);
}

std::size_t weight_of(const Labels& labels, const PodSpec& spec) {
  std::size_t weight = weight_of(labels.size());
  for (const AffinityTerm& term : *spec.pod_affinity) weight += weight_of(*term.query);
  return weight;
}

using Excepted = absl::flat_hash_map<GroupId, std::int64_t>;

// Takes out the hosts whose group counts more than those that are excepted.
void remove_unless_excepted(const GroupCounts& whole, const Excepted& excepted, HostSet& hosts) {
  HostSet spared(hosts.width());
  for (const auto& [group, count] : excepted) {
    if (whole.of(group) <= count) whole.groups().add_members(group, spared);
  }
  spared &= hosts;
  whole.remove_above(0, hosts);
  hosts |= spared;
}

}  // namespace

bool matches(const PodQuery& query, const Symbol& ns, const Labels& labels,
             const Catalog& catalog) {
  return query.labels && query.labels->matches(labels) &&
         (std::ranges::count(query.namespaces, ns) != 0 ||
          (query.namespace_selector &&
           selects_namespace(*query.namespace_selector, ns, catalog))) &&
         std::ranges::all_of(query.also, [&](const Interned<PodQuery>& other) {
           return matches(*other, ns, labels, catalog);
         });
}

PodIndex::PodIndex(const Cluster& cluster, NodeIndex& nodes) : cluster_(cluster), nodes_(nodes) {
  cluster.pods().for_each([this](PodId id, const Pod& pod) {
    if (pod.holds_room()) refresh(id);
  });
}

void PodIndex::refresh(PodId id) {
  if (index(id) >= records_.size()) records_.resize(cluster_.pods().id_limit());
  drop(id);
  const std::optional<HostId> host = cluster_.host_of(id);
  if (!host || !cluster_.nodes().contains(*host)) return;
  const Pod& pod = cluster_.pod(id);
  Cohort& cohort = cohort_of(pod);
  records_[index(id)] = {&cohort, pod.spec, *host,
                         static_cast<std::uint32_t>(cohort.members.size()), pod.is_terminating()};
  cohort.members.push_back(id);
  cohort.lowest = std::min(cohort.lowest, pod.priority);
  costs_.needed += weight_of(*pod.labels, *pod.spec);
  post(cohort, *pod.spec, *host, pod.is_terminating(), 1);
}

void PodIndex::drop(PodId id) {
  if (index(id) >= records_.size() || records_[index(id)].cohort == nullptr) return;
  const Record record = std::exchange(records_[index(id)], {});
  std::vector<PodId>& members = record.cohort->members;
  members[record.position] = members.back();
  records_[index(members.back())].position = record.position;
  members.pop_back();
  costs_.needed -= weight_of(*record.cohort->labels, *record.spec);
  post(*record.cohort, *record.spec, record.host, record.terminating, -1);
}

void PodIndex::forget(HostId host) {
  for (const PodId id : cluster_.pods_on(host)) drop(id);
}

void PodIndex::suppose(PodId id, HostId host, std::int32_t change) {
  is_supposing_ = true;
  const Pod& pod = cluster_.pod(id);
  const Cohort* counted = index(id) < records_.size() ? records_[index(id)].cohort : nullptr;
  post(counted != nullptr ? *counted : cohort_of(pod), *pod.spec, host, std::nullopt, change);
}

// `terminating` is nullopt for a supposed pod, which counts in any case.
void PodIndex::post(const Cohort& cohort, const PodSpec& spec, HostId host,
                    std::optional<bool> terminating, std::int32_t change) {
  const auto post_to = [&](const Selection& selection) {
    for (const std::unique_ptr<Counter>& counter : selection.counters) {
      if (terminating.has_value() ? counter->takes(host, *terminating) : counter->covers(host)) {
        counter->counts.add(host, change);
      }
    }
  };
  costs_.upkeep += cohort.selections.size() + unlinked_.size();
  for (const Selection* selection : cohort.selections) post_to(*selection);
  for (const Selection* selection : unlinked_) {
    if (selects(*selection->query, cohort)) post_to(*selection);
  }
  for (const AffinityTerm& term : *spec.pod_affinity) {
    const std::int64_t weight = term.kind == AffinityTerm::Kind::kPreferred ? term.weight : 1;
    const QuerySplitter::Parts* parts = splitter_.split(term.query);
    Carriers& whole = carriers_of(parts != nullptr ? parts->whole : term.query, term, nullptr);
    whole.counts.add(host, change * weight);
    if (parts != nullptr) {
      carriers_of(parts->exception, term, &whole).counts.add(host, -change * weight);
    }
  }
  if (tokens_) post_tokens(cohort.ns, spec, host, change);
}

void PodIndex::post_tokens(const Symbol& ns, const PodSpec& spec, HostId host,
                           std::int32_t change) {
  using enum Token::Kind;
  const auto post_token = [&](Token token) {
    const auto entry = tokens_->try_emplace(std::move(token), nodes_.each_host()).first;
    entry->second.add(host, change);
    if (entry->second.empty()) tokens_->erase(entry);
  };
  for (const HostPort& port : *spec.host_ports) {
    post_token({kPort, port.ip, port.protocol, port.number});
    post_token({kPortAnyhow, {}, port.protocol, port.number});
  }
  for (const Mount& mount : *spec.mounts) {
    if (mount.kind == Mount::Kind::kClaim) post_token({kClaim, ns, mount.name});
    if (mount.kind != Mount::Kind::kDisk) continue;
    post_token({kDisk, mount.name});
    if (!mount.read_only) post_token({kWrittenDisk, mount.name});
  }
}

const GroupCounts* PodIndex::holders_of(const Token& token) {
  if (!tokens_) {
    require(!is_supposing_, "a new count would miss the pods that are only supposed");
    tokens_.emplace();
    for (const Record& record : records_) {
      if (record.cohort != nullptr) post_tokens(record.cohort->ns, *record.spec, record.host, 1);
    }
  }
  const auto found = tokens_->find(token);
  return found != tokens_->end() ? &found->second : nullptr;
}

const GroupCounts& PodIndex::count(const Interned<PodQuery>& query, const HostGroups& domains,
                                   Counting counting, const Scope* scope) {
  Selection& selection = selection_of(query);
  for (const std::unique_ptr<Counter>& counter : selection.counters) {
    if (&counter->counts.groups() == &domains && counter->counting == counting &&
        counter->scope == scope) {
      return counter->counts;
    }
  }
  require(!is_supposing_, "a new count would miss the pods that are only supposed");
  Counter& counter = *selection.counters.emplace_back(
      std::make_unique<Counter>(Counter{counting, scope, GroupCounts(domains)}));
  // A host is added once, however many of the pods it has.
  std::vector<HostId> hosts;
  pods_by_host_.resize(cluster_.ledger().width());
  for (const Cohort* cohort : cohorts_of(selection)) {
    costs_.outlay += cohort->members.size();
    for (const PodId member : cohort->members) {
      const Record& record = records_[index(member)];
      if (counter.takes(record.host, record.terminating) &&
          pods_by_host_[index(record.host)]++ == 0) {
        hosts.push_back(record.host);
      }
    }
  }
  for (const HostId host : hosts) {
    counter.counts.add(host, std::exchange(pods_by_host_[index(host)], 0));
  }
  return counter.counts;
}

PodIndex::Difference PodIndex::count_in_parts(const Interned<PodQuery>& query,
                                              const HostGroups& domains) {
  const QuerySplitter::Parts* parts = splitter_.split(query);
  if (parts == nullptr) return {count(query, domains), nullptr};
  return {count(parts->whole, domains), &count(parts->exception, domains)};
}

void PodIndex::remove_near(const Interned<PodQuery>& query, const HostGroups& domains,
                           HostSet& hosts) {
  const auto [whole, exception] = count_in_parts(query, domains);
  if (exception == nullptr) return whole.remove_above(0, hosts);
  remove_unless_excepted(whole, exception->counts(), hosts);
}

// Most queries are about a pod's own replicas, none of which it may evict.
void PodIndex::keep_hosting(const Interned<PodQuery>& query, Priority below, HostSet& hosts) {
  const QuerySplitter::Parts* parts = splitter_.split(query);
  const Selection& selection = selection_of(parts != nullptr ? parts->whole : query);
  const auto has_lesser = [below](const Cohort* cohort) { return cohort->lowest < below; };
  if (selection.is_linked && std::ranges::none_of(selection.cohorts, has_lesser)) {
    return hosts.clear();
  }
  HostSet others = hosts;
  remove_near(query, nodes_.each_host(), others);
  hosts -= others;
}

void PodIndex::remove_forbidding(const Pod& pod, HostSet& hosts) {
  absl::flat_hash_map<const Carriers*, Excepted> exceptions;
  for_each_term_about(pod, [&](const Carriers& carriers) {
    if (carriers.kind != AffinityTerm::Kind::kForbidden || carriers.whole == nullptr) return;
    Excepted& excepted = exceptions[carriers.whole];
    for (const auto& [group, count] : carriers.counts.counts()) excepted[group] -= count;
  });
  for_each_term_about(pod, [&](const Carriers& carriers) {
    if (carriers.kind != AffinityTerm::Kind::kForbidden || carriers.whole != nullptr) return;
    const auto excepted = exceptions.find(&carriers);
    if (excepted == exceptions.end()) return carriers.counts.remove_above(0, hosts);
    remove_unless_excepted(carriers.counts, excepted->second, hosts);
  });
}

std::size_t PodIndex::steps_to_count(const PodQuery& query) {
  constexpr std::size_t kStepsToMatch = 2;
  // The buckets that this makes stay.
  costs_.held += weight_of(query);
  std::size_t cohorts = 0;
  for (const Bucket* bucket : buckets_for(query)) cohorts += bucket->cohorts.size();
  return cohorts == 0 ? 0 : cohorts * (kStepsToMatch + records_.size() / cohorts_.size());
}

PodIndex::Cohort& PodIndex::cohort_of(const Pod& pod) {
  if (recent_ != nullptr && recent_->labels == pod.labels && recent_->ns == pod.ns) return *recent_;
  Cohort*& known = cohorts_by_key_[{&pod.ns.str(), &*pod.labels}];
  if (known == nullptr) {
    known = &cohorts_.emplace_back(Cohort{pod.ns, pod.labels});
    costs_.held += weight_of(pod.labels->size());
    file_in_buckets(*known);
    for (const Bucket* bucket : known->buckets) {
      costs_.upkeep += bucket->selections.size();
      for (Selection* selection : bucket->selections) link_if_matching(*selection, *known);
    }
  }
  return *(recent_ = known);
}

PodIndex::Selection& PodIndex::selection_of(const Interned<PodQuery>& query) {
  constexpr std::size_t kFewCohorts = 64;
  constexpr std::size_t kFreeLinks = std::size_t{1} << 20;
  constexpr std::size_t kLinksPerPod = 64;
  Selection*& known = selections_by_query_[&*query];
  if (known != nullptr) return *known;
  known = &selections_.emplace_back(Selection{query});
  costs_.held += weight_of(*query);
  const std::vector<Bucket*> buckets = buckets_for(*query);
  std::size_t candidates = 0;
  for (const Bucket* bucket : buckets) candidates += bucket->cohorts.size();
  if (candidates > kFewCohorts && links_ > kFreeLinks + kLinksPerPod * records_.size()) {
    known->is_linked = false;
    return *unlinked_.emplace_back(known);
  }
  for (Bucket* bucket : buckets) {
    bucket->selections.push_back(known);
    costs_.outlay += bucket->cohorts.size();
    for (Cohort* cohort : bucket->cohorts) link_if_matching(*known, *cohort);
  }
  return *known;
}

std::vector<PodIndex::Cohort*> PodIndex::cohorts_of(const Selection& selection) {
  if (selection.is_linked) return selection.cohorts;
  std::vector<Cohort*> found;
  for (const Bucket* bucket : buckets_for(*selection.query)) {
    for (Cohort* cohort : bucket->cohorts) {
      if (selects(*selection.query, *cohort)) found.push_back(cohort);
    }
  }
  return found;
}

PodIndex::Carriers& PodIndex::carriers_of(const Interned<PodQuery>& query, const AffinityTerm& term,
                                          const Carriers* whole) {
  const Topology& topology = nodes_.topology(term.topology_key);
  Carriers*& known = carriers_[{&*query, &topology, term.kind, whole}];
  if (known != nullptr) return *known;
  for (Bucket* bucket : buckets_for(*query)) bucket->terms.push_back(terms_.size());
  terms_.push_back({query, {term.kind, whole, GroupCounts(topology)}});
  costs_.held += weight_of(*query);
  known = &terms_.back().carriers;
  return *known;
}

const std::vector<const PodIndex::Carriers*>& PodIndex::terms_about(Cohort& cohort) {
  constexpr std::size_t kLongList = 1024;
  if (cohort.terms_seen != terms_.size()) {
    for (const Bucket* bucket : cohort.buckets) {
      const auto unseen = std::ranges::lower_bound(bucket->terms, cohort.terms_seen);
      for (const std::size_t position : std::span(unseen, bucket->terms.end())) {
        const Term& term = terms_[position];
        if (selects(*term.query, cohort)) cohort.terms.push_back(&term.carriers);
      }
    }
    cohort.terms_seen = terms_.size();
  }
  // Thousands of terms that are about everybody must not take memory in every cohort.
  if (cohort.terms.size() > kLongList && long_listed_ != &cohort) {
    if (Cohort* const earlier = std::exchange(long_listed_, &cohort)) {
      earlier->terms = std::vector<const Carriers*>();
      earlier->terms_seen = 0;
    }
  }
  return cohort.terms;
}

// Each cohort that the query matches is in exactly one of them.
std::vector<PodIndex::Bucket*> PodIndex::buckets_for(const PodQuery& query) {
  // Each key that is tried takes a pass over the cohorts.
  constexpr std::size_t kMostKeysTried = 8;
  if (!query.labels) return {};
  reads_namespace_labels_ = reads_namespace_labels_ || reads_labels_of_namespaces(query);

  const bool namespaced = !query.namespace_selector && query.namespaces.size() == 1;
  const Symbol ns = namespaced ? query.namespaces.front() : Symbol();
  const auto buckets_by = [&](const Symbol& key, std::vector<Symbol> values) {
    use_anchor({key, namespaced});
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    std::vector<Bucket*> buckets;
    buckets.reserve(values.size());
    for (const Symbol& value : values) buckets.push_back(&bucket_at({key, namespaced}, ns, value));
    return buckets;
  };
  // Of the requirements that list values, the one that the fewest others have in common.
  std::vector<Bucket*> narrowest;
  std::size_t fewest = 0;
  std::size_t tried = 0;
  for (const Requirement& requirement : query.labels->requirements) {
    if (requirement.op != Operator::kIn || tried == kMostKeysTried) continue;
    std::vector<Bucket*> buckets = buckets_by(requirement.key, requirement.values);
    std::size_t crowd = 0;
    for (const Bucket* bucket : buckets) {
      crowd += bucket->cohorts.size() + bucket->selections.size() + bucket->terms.size();
    }
    if (tried++ != 0 && crowd >= fewest) continue;
    narrowest = std::move(buckets);
    fewest = crowd;
  }
  return tried != 0 ? narrowest : buckets_by({}, {Symbol()});
}

void PodIndex::file_in_buckets(Cohort& cohort) {
  if (anchors_.empty()) return;
  const auto add = [&](const Symbol& key, const Symbol& value) {
    for (const bool namespaced : {true, false}) {
      const Anchor anchor{key, namespaced};
      if (anchors_.contains(anchor)) file_in_bucket(cohort, anchor, value);
    }
  };
  add({}, {});
  for (const auto& [key, value] : *cohort.labels) {
    if (!key.empty()) add(key, value);
  }
}

void PodIndex::file_in_bucket(Cohort& cohort, const Anchor& anchor, const Symbol& value) {
  cohort.buckets.emplace_back(&bucket_at(anchor, cohort.ns, value))->cohorts.push_back(&cohort);
}

void PodIndex::use_anchor(const Anchor& anchor) {
  if (!anchors_.insert(anchor).second) return;
  const Symbol blank;
  costs_.outlay += cohorts_.size();
  for (Cohort& cohort : cohorts_) {
    const Symbol* const value = anchor.key.empty() ? &blank : cohort.labels->find(anchor.key);
    if (value != nullptr) file_in_bucket(cohort, anchor, *value);
  }
}

PodIndex::Bucket& PodIndex::bucket_at(const Anchor& anchor, const Symbol& ns, const Symbol& value) {
  return buckets_[{anchor, anchor.namespaced ? ns : Symbol(), value}];
}

bool PodIndex::selects(const PodQuery& query, const Cohort& cohort) const {
  return matches(query, cohort.ns, *cohort.labels, cluster_.catalog());
}

void PodIndex::link_if_matching(Selection& selection, Cohort& cohort) {
  if (!selects(*selection.query, cohort)) return;
  ++links_;
  selection.cohorts.push_back(&cohort);
  cohort.selections.push_back(&selection);
}

}  // namespace berth::kube
