#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <limits>
#include <memory>

#include "kube/cluster/node_index.h"
#include "kube/cluster/query_splitter.h"
#include "ledger/group_counts.h"

namespace berth::kube {

bool matches(const PodQuery& query, const Symbol& ns, const Labels& labels, const Catalog& catalog);

// Something that a pod takes on its node, and that another pod may need for itself.
struct Token {
  enum class Kind : std::uint8_t {
    kPort,         // On the address `first`, which is empty for all. `second` is the protocol.
    kPortAnyhow,   // On whichever address.
    kDisk,         // `first` is the disk.
    kWrittenDisk,  // The same, not read-only.
    kClaim,        // `first` is the namespace, `second` the name.
  };

  Kind kind;
  Symbol first;
  Symbol second;
  std::int32_t number = 0;

  BERTH_VALUE(Token, kind, first, second, number)
};

// How many pods of each description each domain has, kept up to date once asked for.
//
// Pods with the same namespace and labels form a cohort, and each query whose pods are counted is
// linked to the cohorts that it matches. So counting a pod touches only the counts that it belongs
// in. The terms that running pods carry are matched only against the pods that are being placed.
class PodIndex {
 public:
  // Which of the matching pods count.
  enum class Counting : std::uint8_t { kAll, kNotTerminating, kNone };

  // The pods that carry terms of one kind, query and key. A preferred term counts with its weight.
  // One whose query is split counts for the whole, and against the exception.
  struct Carriers {
    AffinityTerm::Kind kind;
    // Set for an exception.
    const Carriers* whole;
    GroupCounts counts;
  };
  // The pods of `whole` that are not of `exception`, which may be null.
  struct Difference {
    const GroupCounts& whole;
    const GroupCounts* exception;
  };

  // What it takes to keep the index. A step is one query against one cohort or pod.
  struct Costs {
    // The weight of its cohorts, queries and terms, and the most that the counted pods need of it.
    std::size_t held = 0;
    std::size_t needed = 0;
    // The steps that went into first counts, and into keeping those up to date.
    std::size_t outlay = 0;
    std::size_t upkeep = 0;
  };

  PodIndex(const Cluster& cluster, NodeIndex& nodes);

  // Brings the counts in line with the pod as it is now, or with its absence.
  void refresh(PodId id);
  // Takes the host's pods out of the counts, until they are refreshed.
  void forget(HostId host);
  // Counts the pod on the host once more or once less, until this is called with the opposite. As
  // in kube-scheduler, that goes for terminating pods too. Until end_supposing(), no count may be
  // asked for that was not asked for before.
  void suppose(PodId id, HostId host, std::int32_t change);
  void end_supposing() { is_supposing_ = false; }

  const Costs& costs() const { return costs_; }
  bool reads_namespace_labels() const { return reads_namespace_labels_; }

  // With a scope, only pods on its nodes count.
  const GroupCounts& count(const Interned<PodQuery>& query, const HostGroups& domains,
                           Counting counting = Counting::kAll, const Scope* scope = nullptr);
  // The same in parts, which queries that differ only in whom they leave out can share.
  Difference count_in_parts(const Interned<PodQuery>& query, const HostGroups& domains);
  // Takes out the hosts in whose domain a pod matches.
  void remove_near(const Interned<PodQuery>& query, const HostGroups& domains, HostSet& hosts);
  // Takes out the hosts in whose domain a pod has a term that forbids this pod.
  void remove_forbidding(const Pod& pod, HostSet& hosts);
  // Keeps at least the hosts on which a pod matches whose priority is below this one.
  void keep_hosting(const Interned<PodQuery>& query, Priority below, HostSet& hosts);
  // About how many steps count() takes the first time that it is given the query.
  std::size_t steps_to_count(const PodQuery& query);
  bool is_held(const Token& token) { return holders_of(token) != nullptr; }
  // Takes out the hosts on which a pod holds the token.
  void remove_holders(const Token& token, HostSet& hosts) {
    if (const GroupCounts* holders = holders_of(token)) holders->remove_above(0, hosts);
  }

  // Calls visit(carriers) for each term of the counted pods that is about this pod.
  template <typename Visit>
  void for_each_term_about(const Pod& pod, Visit visit) {
    if (terms_.empty()) return;
    for (const Carriers* carriers : terms_about(cohort_of(pod))) visit(*carriers);
  }

 private:
  struct Bucket;
  struct Selection;
  struct Cohort {
    Symbol ns;
    Interned<Labels> labels;
    absl::InlinedVector<Selection*, 2> selections;
    std::vector<PodId> members;
    // One for each anchor that it has a value of.
    absl::InlinedVector<Bucket*, 2> buckets;
    // The terms that are about it, of the first `terms_seen` that there are.
    std::vector<const Carriers*> terms;
    std::size_t terms_seen = 0;
    // Of all members that it has ever had.
    Priority lowest{std::numeric_limits<std::int32_t>::max()};
  };
  struct Counter {
    Counting counting;
    const Scope* scope;
    GroupCounts counts;

    bool covers(HostId host) const { return scope == nullptr || scope->hosts().contains(host); }
    bool takes(HostId host, bool terminating) const {
      return counting != Counting::kNone && (counting == Counting::kAll || !terminating) &&
             covers(host);
    }
  };
  struct Selection {
    Interned<PodQuery> query;
    bool is_linked = true;
    std::vector<Cohort*> cohorts;
    absl::InlinedVector<std::unique_ptr<Counter>, 2> counters;
  };
  // A pod as it was when it was counted.
  struct Record {
    Cohort* cohort = nullptr;
    Interned<PodSpec> spec;
    HostId host{};
    std::uint32_t position = 0;
    bool terminating = false;
  };
  struct Term {
    Interned<PodQuery> query;
    Carriers carriers;
  };
  // A way to narrow down who can match whom: by a label's value, by namespace, by both or by
  // neither.
  struct Anchor {
    Symbol key;
    bool namespaced;

    BERTH_VALUE(Anchor, key, namespaced)
  };
  // The cohorts that have one value of an anchor, and the queries that can match only such.
  struct Bucket {
    std::vector<Cohort*> cohorts;
    std::vector<Selection*> selections;
    // Positions in terms_, in order.
    std::vector<std::size_t> terms;
  };

  const GroupCounts* holders_of(const Token& token);
  Cohort& cohort_of(const Pod& pod);
  Selection& selection_of(const Interned<PodQuery>& query);
  Carriers& carriers_of(const Interned<PodQuery>& query, const AffinityTerm& term,
                        const Carriers* whole);
  const std::vector<const Carriers*>& terms_about(Cohort& cohort);
  std::vector<Bucket*> buckets_for(const PodQuery& query);
  void file_in_buckets(Cohort& cohort);
  void file_in_bucket(Cohort& cohort, const Anchor& anchor, const Symbol& value);
  void use_anchor(const Anchor& anchor);
  Bucket& bucket_at(const Anchor& anchor, const Symbol& ns, const Symbol& value);
  bool selects(const PodQuery& query, const Cohort& cohort) const;
  void link_if_matching(Selection& selection, Cohort& cohort);
  std::vector<Cohort*> cohorts_of(const Selection& selection);
  void drop(PodId id);
  void post(const Cohort& cohort, const PodSpec& spec, HostId host, std::optional<bool> terminating,
            std::int32_t change);
  void post_tokens(const Symbol& ns, const PodSpec& spec, HostId host, std::int32_t change);

  const Cluster& cluster_;
  NodeIndex& nodes_;
  std::vector<Record> records_;
  std::deque<Cohort> cohorts_;
  std::deque<Selection> selections_;
  absl::flat_hash_map<std::pair<const void*, const void*>, Cohort*> cohorts_by_key_;
  absl::flat_hash_map<const PodQuery*, Selection*> selections_by_query_;
  // The last one looked up: a pod is counted right after it is decided.
  Cohort* recent_ = nullptr;
  // Links take memory for each pair. Past a budget, a query about many cohorts gets none, and is
  // matched anew against each pod that is counted.
  std::size_t links_ = 0;
  std::vector<Selection*> unlinked_;
  QuerySplitter splitter_;
  std::deque<Term> terms_;
  absl::flat_hash_map<
      std::tuple<const PodQuery*, const Topology*, AffinityTerm::Kind, const Carriers*>, Carriers*>
      carriers_;
  // The only cohort that may keep a long list of terms.
  Cohort* long_listed_ = nullptr;
  absl::flat_hash_set<Anchor> anchors_;
  absl::node_hash_map<std::tuple<Anchor, Symbol, Symbol>, Bucket> buckets_;
  Costs costs_;
  // All 0 between calls.
  std::vector<std::int32_t> pods_by_host_;
  bool reads_namespace_labels_ = false;
  bool is_supposing_ = false;
  std::optional<absl::flat_hash_map<Token, GroupCounts>> tokens_;
};

}  // namespace berth::kube
