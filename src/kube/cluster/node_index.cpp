#include "kube/cluster/node_index.h"

#include <algorithm>

namespace berth::kube {
namespace {

// `named` are the hosts that have one of the requirement's values.
void keep_by(const Requirement& requirement, const HostSet& named, HostSet& hosts) {
  if (requirement.op == Operator::kNotIn) {
    hosts -= named;
  } else {
    hosts &= named;
  }
}

}  // namespace

std::size_t Scope::domains(const Topology& topology) const {
  for (const auto& [known, count] : domains_) {
    if (known == &topology) return count;
  }
  return domains_.emplace_back(&topology, topology.count_groups(hosts_)).second;
}

bool Scope::includes(const Node& node) const {
  return std::ranges::all_of(*keys_, [&](const Symbol& key) { return node.labels.find(key); }) &&
         affinity_->allows(node) && (!tolerations_ || may_schedule(**tolerations_, *node.taints));
}

NodeIndex::NodeIndex(const Cluster& cluster, SetPool& sets)
    : cluster_(cluster),
      sets_(sets),
      no_domains_(sets.width()),
      taints_(sets.width()),
      present_(sets.width()),
      cordoned_(sets.width()),
      avoiding_(sets.width()),
      filed_images_(sets.width()) {
  for (const HostId host : cluster.nodes()) refresh(host);
  added_groups_ = 0;
}

bool NodeIndex::refresh(HostId host) {
  const Node& node = cluster_.node(host);
  const bool present = cluster_.nodes().contains(host);
  bool counts_hold = true;
  present_.set(host, present);
  if (present) file_taints(host);
  cordoned_count_ += (node.unschedulable ? 1 : 0) - (cordoned_.contains(host) ? 1 : 0);
  cordoned_.set(host, node.unschedulable);
  avoiding_.set(host, node.avoided.has_value());
  file_images(host);
  for (const auto& [key, value] : node.labels) {
    if (!topologies_.try_emplace(key).second) continue;
    ++added_groups_;
    counts_hold = counts_hold && !absent_keys_.contains(key);
  }
  for (const auto& [key, topology] : built_topologies_) {
    const std::size_t groups = topology->size();
    topology->file(host, node.labels.find(key));
    added_groups_ += topology->size() - groups;
  }
  for (const auto& [key, scope] : scopes_) {
    const bool is_in = present && scope->includes(node);
    if (!is_in && !scope->hosts_.contains(host)) continue;
    scope->size_ += (is_in ? 1 : 0) - (scope->hosts_.contains(host) ? 1 : 0);
    scope->hosts_.set(host, is_in);
    scope->domains_.clear();
  }
  return counts_hold;
}

bool NodeIndex::is_overgrown() const {
  constexpr std::size_t kFewSets = 4096;
  // A set takes a bit for each host.
  constexpr std::size_t kMostBits = std::size_t{1} << 30;
  const std::size_t width = sets_.width();
  const std::size_t sets = scopes_.size() + tolerances_.size();
  return added_groups_ > 2 * width || (sets > kFewSets && sets * width > kMostBits);
}

void NodeIndex::file_taints(HostId host) {
  const Interned<Taints>& taints = cluster_.node(host).taints;
  const std::size_t groups = taints_.size();
  const GroupId before = taints_.group_of(host);
  taints_.file(host, taints.empty() ? nullptr : &taints);
  added_groups_ += taints_.size() - groups;
  if (taints_.group_of(host) != before && !tolerances_.empty()) tolerances_.clear();
}

const NodeIndex::Tolerance& NodeIndex::tolerance(const Interned<Tolerations>& tolerations) {
  const auto [entry, is_new] = tolerances_.try_emplace(tolerations);
  Tolerance& found = entry->second;
  if (!is_new) return found;
  found.barred.resize(sets_.width());
  taints_.for_each([&](GroupId group, const Interned<Taints>& taints) {
    if (!may_schedule(*tolerations, *taints)) taints_.add_members(group, found.barred);
    const auto dislikes =
        static_cast<std::int32_t>(std::ranges::count_if(*taints, [&](const Taint& taint) {
          return taint.effect == Effect::kPreferNoSchedule && !tolerates(*tolerations, taint);
        }));
    if (dislikes == 0) return;
    taints_.add_members(group, found.disliked.try_emplace(dislikes, sets_.width()).first->second);
  });
  return found;
}

void NodeIndex::file_images(HostId host) {
  Interned<std::vector<Image>>& filed = filed_images_[index(host)];
  if (filed == cluster_.node(host).images) return;
  for (const Image& image : *filed) {
    const auto entry = images_.find(image.name);
    if (entry == images_.end()) continue;
    std::erase(entry->second.list, host);
    entry->second.hosts = {};
    if (entry->second.list.empty()) images_.erase(entry);
  }
  filed = cluster_.node(host).images;
  for (const Image& image : *filed) {
    ImageHolders& holders = images_[image.name];
    if (holders.list.empty() || holders.list.back() != host) holders.list.push_back(host);
    holders.hosts = {};
  }
}

const NodeIndex::ImageHolders* NodeIndex::holders_of(const Symbol& image) {
  const auto found = images_.find(image);
  if (found == images_.end()) return nullptr;
  ImageHolders& holders = found->second;
  if (holders.hosts.width() == 0) {
    holders.hosts.resize(sets_.width());
    for (const HostId host : holders.list) holders.hosts.insert(host);
    // Nodes may disagree on its size. kube-scheduler believes the first that it hears from.
    const std::vector<Image>& first = *filed_images_[index(*holders.hosts.begin())];
    holders.bytes = std::ranges::find(first, image, &Image::name)->bytes;
  }
  return &holders;
}

const Topology& NodeIndex::topology(const Symbol& key) {
  const auto found = topologies_.find(key);
  if (found == topologies_.end()) {
    absent_keys_.insert(key);
    return no_domains_;
  }
  std::unique_ptr<Topology>& topology = found->second;
  if (!topology) {
    topology = std::make_unique<Topology>(sets_.width());
    built_topologies_.emplace_back(key, topology.get());
    for (const HostId host : present_) topology->file(host, cluster_.node(host).labels.find(key));
  }
  return *topology;
}

const HostGroups& NodeIndex::each_host() {
  if (!each_host_) {
    each_host_ = std::make_unique<HostGroups>(sets_.width());
    for (std::size_t row = 0; row < sets_.width(); ++row) {
      each_host_->assign(host_at(row), each_host_->add_group());
    }
  }
  return *each_host_;
}

const Scope& NodeIndex::scope(const Interned<std::vector<Symbol>>& keys,
                              const Interned<NodeAffinity>& affinity,
                              const Interned<Tolerations>* tolerations) {
  std::unique_ptr<Scope>& scope =
      scopes_[{&*keys, &*affinity, tolerations != nullptr ? &**tolerations : nullptr}];
  if (!scope) {
    scope = std::make_unique<Scope>(
        keys, affinity, tolerations != nullptr ? std::optional(*tolerations) : std::nullopt);
    scope->hosts_ = present_;
    for (const Symbol& key : *keys) scope->hosts_ &= topology(key).grouped();
    keep_matching(*affinity, scope->hosts_);
    if (tolerations != nullptr) keep_tolerated(*tolerations, scope->hosts_);
    scope->size_ = scope->hosts_.size();
  }
  return *scope;
}

void NodeIndex::keep_matching(const Requirement& requirement, HostSet& hosts) {
  const Topology& domains = topology(requirement.key);
  if (requirement.op == Operator::kExists) {
    hosts &= domains.grouped();
    return;
  }
  if (requirement.op == Operator::kDoesNotExist) {
    hosts -= domains.grouped();
    return;
  }
  const bool lists = requirement.op == Operator::kIn || requirement.op == Operator::kNotIn;
  if (lists && requirement.values.size() == 1) {
    const GroupId group = domains.find(requirement.values.front());
    const HostSet* members = group != GroupId::kNone ? domains.as_set(group) : nullptr;
    if (members != nullptr) return keep_by(requirement, *members, hosts);
  }
  const SetPool::Loan loan(sets_);
  HostSet& named = sets_.empty();
  if (lists) {
    for (const Symbol& value : requirement.values) {
      const GroupId group = domains.find(value);
      if (group != GroupId::kNone) domains.add_members(group, named);
    }
  } else {
    domains.for_each([&](GroupId group, const Symbol& value) {
      if (requirement.accepts(&value)) domains.add_members(group, named);
    });
  }
  keep_by(requirement, named, hosts);
}

void NodeIndex::keep_matching(const Selector& selector, HostSet& hosts) {
  for (const Requirement& requirement : selector.requirements) keep_matching(requirement, hosts);
}

void NodeIndex::keep_matching(const NodeTerm& term, HostSet& hosts) {
  if (term.labels.empty() && term.names.empty()) return hosts.clear();
  keep_matching(term.labels, hosts);
  for (const Requirement& requirement : term.names.requirements) {
    const SetPool::Loan loan(sets_);
    HostSet& named = sets_.empty();
    for (const Symbol& name : requirement.values) {
      if (const std::optional<HostId> host = cluster_.find_node(name)) named.insert(*host);
    }
    keep_by(requirement, named, hosts);
  }
}

void NodeIndex::keep_matching(const NodeSelector& selector, HostSet& hosts) {
  if (selector.size() == 1) return keep_matching(selector.front(), hosts);
  const SetPool::Loan loan(sets_);
  HostSet& any = sets_.empty();
  HostSet& one = sets_.any();
  for (const NodeTerm& term : selector) {
    one = hosts;
    keep_matching(term, one);
    any |= one;
  }
  hosts = any;
}

void NodeIndex::keep_matching(const NodeAffinity& affinity, HostSet& hosts) {
  keep_matching(affinity.selector, hosts);
  if (affinity.required) keep_matching(*affinity.required, hosts);
}

}  // namespace berth::kube
