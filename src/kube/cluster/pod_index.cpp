#include "kube/cluster/pod_index.h"

#include <algorithm>

namespace berth::kube {
namespace {

bool selects_namespace(const Selector& selector, const Symbol& ns, const Catalog& catalog) {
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
  post(cohort, *pod.spec, *host, pod.is_terminating(), 1);
}

void PodIndex::drop(PodId id) {
  if (index(id) >= records_.size() || records_[index(id)].cohort == nullptr) return;
  const Record record = std::exchange(records_[index(id)], {});
  std::vector<PodId>& members = record.cohort->members;
  members[record.position] = members.back();
  records_[index(members.back())].position = record.position;
  members.pop_back();
  post(*record.cohort, *record.spec, record.host, record.terminating, -1);
}

void PodIndex::forget(HostId host) {
  for (const PodId id : cluster_.pods_on(host)) drop(id);
}

void PodIndex::suppose(const Pod& pod, HostId host, std::int32_t change) {
  post(cohort_of(pod), *pod.spec, host, std::nullopt, change);
}

// `terminating` is nothing for a supposed pod, which counts in any case.
void PodIndex::post(const Cohort& cohort, const PodSpec& spec, HostId host,
                    std::optional<bool> terminating, std::int32_t change) {
  for (const Selection* selection : cohort.selections) {
    for (const std::unique_ptr<Counter>& counter : selection->counters) {
      if (!terminating ? counter->covers(host) : counter->takes(host, *terminating)) {
        counter->counts.add(host, change);
      }
    }
  }
  for (const AffinityTerm& term : *spec.pod_affinity) {
    const Topology& topology = nodes_.topology(term.topology_key);
    std::vector<Carriers>& all = selection_of(term.query).carriers;
    auto carriers = std::ranges::find_if(all, [&](const Carriers& each) {
      return each.kind == term.kind && each.weight == term.weight &&
             &each.counts.groups() == &topology;
    });
    if (carriers == all.end()) {
      carriers = all.insert(carriers, {term.kind, term.weight, GroupCounts(topology)});
      ++terms_;
    }
    carriers->counts.add(host, change);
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
  Counter& counter = *selection.counters.emplace_back(
      std::make_unique<Counter>(Counter{counting, scope, GroupCounts(domains)}));
  for (const Cohort* cohort : selection.cohorts) {
    for (const PodId member : cohort->members) {
      const Record& record = records_[index(member)];
      if (counter.takes(record.host, record.terminating)) counter.counts.add(record.host, 1);
    }
  }
  return counter.counts;
}

PodIndex::Cohort& PodIndex::cohort_of(const Pod& pod) {
  if (recent_ != nullptr && recent_->labels == pod.labels && recent_->ns == pod.ns) return *recent_;
  Cohort*& known = cohorts_by_key_[{&pod.ns.str(), &*pod.labels}];
  if (known == nullptr) {
    known = &cohorts_.emplace_back(Cohort{pod.ns, pod.labels});
    for (const Anchor& anchor : anchors_) {
      Bucket* const bucket = bucket_of(anchor, *known);
      if (bucket == nullptr) continue;
      bucket->cohorts.push_back(known);
      for (Selection* selection : bucket->selections) link_if_matching(*selection, *known);
    }
  }
  return *(recent_ = known);
}

PodIndex::Selection& PodIndex::selection_of(const Interned<PodQuery>& query) {
  Selection*& known = selections_by_query_[&*query];
  if (known != nullptr) return *known;
  known = &selections_.emplace_back(Selection{query});
  if (!query->labels) return *known;
  reads_namespace_labels_ = reads_namespace_labels_ || reads_labels_of_namespaces(*query);

  const bool namespaced = !query->namespace_selector;
  static const std::vector<Symbol> blank(1);
  const auto buckets_for = [&](const Symbol& key, const std::vector<Symbol>& values) {
    use_anchor({key, namespaced});
    std::vector<std::size_t> hashes;
    for (const Symbol& ns : namespaced ? query->namespaces : blank) {
      for (const Symbol& value : values) hashes.push_back(absl::HashOf(key, namespaced, ns, value));
    }
    return hashes;
  };
  // Of the requirements that list values, the one that the fewest others have in common.
  std::optional<std::vector<std::size_t>> narrowest;
  std::size_t fewest = 0;
  for (const Requirement& requirement : query->labels->requirements) {
    if (requirement.op != Operator::kIn) continue;
    std::vector<std::size_t> hashes = buckets_for(requirement.key, requirement.values);
    std::size_t crowd = 0;
    for (const std::size_t hash : hashes) {
      crowd += buckets_[hash].cohorts.size() + buckets_[hash].selections.size();
    }
    if (narrowest && crowd >= fewest) continue;
    narrowest = std::move(hashes);
    fewest = crowd;
  }
  for (const std::size_t hash : narrowest ? *narrowest : buckets_for({}, blank)) {
    Bucket& bucket = buckets_[hash];
    bucket.selections.push_back(known);
    for (Cohort* cohort : bucket.cohorts) link_if_matching(*known, *cohort);
  }
  return *known;
}

void PodIndex::use_anchor(const Anchor& anchor) {
  if (std::ranges::count(anchors_, anchor) != 0) return;
  anchors_.push_back(anchor);
  for (Cohort& cohort : cohorts_) {
    if (Bucket* const bucket = bucket_of(anchor, cohort)) bucket->cohorts.push_back(&cohort);
  }
}

PodIndex::Bucket* PodIndex::bucket_of(const Anchor& anchor, const Cohort& cohort) {
  const Symbol blank;
  const Symbol* const value = anchor.key.empty() ? &blank : cohort.labels->find(anchor.key);
  if (value == nullptr) return nullptr;
  return &buckets_[absl::HashOf(anchor.key, anchor.namespaced,
                                anchor.namespaced ? cohort.ns : blank, *value)];
}

void PodIndex::link_if_matching(Selection& selection, Cohort& cohort) const {
  if (!matches(*selection.query, cohort.ns, *cohort.labels, cluster_.catalog()) ||
      std::ranges::count(cohort.selections, &selection) != 0) {
    return;
  }
  selection.cohorts.push_back(&cohort);
  cohort.selections.push_back(&selection);
}

}  // namespace berth::kube
