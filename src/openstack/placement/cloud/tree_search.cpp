#include "openstack/placement/cloud/tree_search.h"

#include <algorithm>
#include <numeric>

#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

void keep_distinct(std::vector<HostId>& hosts) {
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
}

}  // namespace

void Budget::pause_or_give_up() {
  if (left_ < 0) {
    throw SearchTooLarge(
        "The search for candidates has too many combinations to try. Give a lower limit, fewer "
        "groups, or groups that fewer providers match.");
  }
  next_stop_ = std::max<std::int64_t>(0, left_ - kUnitsBetweenPauses);
  if (pause_) pause_();
}

TreeSearch::TreeSearch(const Cloud& cloud, const Query& query, std::span<const Slot> slots,
                       Budget& budget)
    : cloud_(cloud),
      query_(query),
      slots_(slots),
      budget_(budget),
      subtrees_(query.same_subtree.size()),
      order_(slots.size()),
      picks_(slots.size()) {
  HostSet useful = cloud.nobody();
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    budget.spend(cloud.nobody().words().size() + subtrees_.size() + kBlock);
    choices_.push_back({eligible_for(cloud, slots[slot])});
    useful |= choices_.back().eligible;
    if (!slots[slot].whole) {
      unsuffixed_.push_back(slot);
      choices_.back().tied = !slots[slot].group->traits.required.empty();
    }
    for (std::size_t set = 0; set < subtrees_.size(); ++set) {
      if (query.same_subtree[set].contains(slots[slot].group->suffix)) {
        subtrees_[set].push_back(slot);
        choices_.back().tied = true;
      }
    }
  }
  for (const HostId sharer : (useful & cloud.with_trait(sharing_trait()))) {
    for (const Uuid& aggregate : cloud.provider(sharer).aggregates) {
      sharers_[aggregate].push_back(sharer);
    }
  }
  find_anchors();
  find_contests();
}

void TreeSearch::find_anchors() {
  anchors_ = roots_meeting(cloud_, query_.root_traits);
  if (std::ranges::any_of(choices_, [](const Choice& choice) { return choice.eligible.empty(); })) {
    anchors_.clear();
  }
  if (unsuffixed_.empty()) return;
  // These two bind the tree itself, even when sharing providers give everything.
  const Group& group = *slots_[unsuffixed_.front()].group;
  anchors_ -= having_any(cloud_, group.aggregates.forbidden);
  if (const auto named = group.in_tree ? cloud_.find(*group.in_tree) : std::nullopt) {
    HostSet only = cloud_.nobody();
    only.insert(cloud_.root(*named));
    anchors_ &= only;
  }
  for (const std::set<Symbol>& choice : group.traits.required) {
    unsuffixed_traits_.push_back(having_any(cloud_, choice));
  }
}

void TreeSearch::find_contests() {
  std::map<Symbol, Contest> by_class;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    for (const auto& [name, amount] : slots_[slot].resources) {
      by_class.try_emplace(name, name).first->second.wants.emplace_back(slot, amount);
    }
  }
  for (auto& [name, contest] : by_class) {
    if (contest.wants.size() > 1) contests_.push_back(std::move(contest));
  }
}

bool TreeSearch::visit(HostId root, const Visitor& visitor) {
  if (!gather_options(root)) return true;
  for (const Contest& contest : contests_) {
    if (!could_satisfy(contest)) return true;
  }
  // The slots that are hardest to please come first, so that a dead end shows early.
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [this](std::size_t slot) {
    return std::tuple(!choices_[slot].tied, choices_[slot].options.size(), slot);
  });
  return descend(0, visitor);
}

bool TreeSearch::gather_options(HostId root) {
  std::span<const HostId> hosts = cloud_.tree(root);
  if (!sharers_.empty()) {
    reachable_.assign(hosts.begin(), hosts.end());
    for (const HostId member : hosts) {
      for (const Uuid& aggregate : cloud_.provider(member).aggregates) {
        const auto found = sharers_.find(aggregate);
        if (found == sharers_.end()) continue;
        reachable_.insert(reachable_.end(), found->second.begin(), found->second.end());
      }
    }
    budget_.spend(reachable_.size());
    keep_distinct(reachable_);
    hosts = reachable_;
  }
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    budget_.spend(hosts.size());
    Choice& choice = choices_[slot];
    choice.options.clear();
    for (const HostId host : hosts) {
      if (choice.eligible.contains(host) && allows(cloud_.provider(host), slots_[slot].resources)) {
        choice.options.push_back(host);
      }
    }
    if (choice.options.empty()) return false;
  }
  return true;
}

// Amounts that meet on one provider are held to its capacity and its max_unit, and to no more.
Amount TreeSearch::room(HostId host, const Symbol& resource_class) const {
  return std::min(cloud_.free(host, resource_class),
                  cloud_.provider(host).inventories.at(resource_class).max_unit);
}

// Counting shows at once that nine groups cannot have one each of eight devices. Trying does not.
bool TreeSearch::is_enough_for(const Symbol& resource_class, std::span<const Want> wants) {
  Amount total = 0;
  Amount smallest = Inventory::kLargest;
  Amount most_on_one = query_.isolate ? 1 : std::ssize(wants);
  scratch_.clear();
  for (const auto& [slot, amount] : wants) {
    total += amount;
    smallest = std::min(smallest, amount);
    if (!slots_[slot].whole) ++most_on_one;
    scratch_.insert(scratch_.end(), choices_[slot].options.begin(), choices_[slot].options.end());
  }
  budget_.spend(scratch_.size());
  keep_distinct(scratch_);
  Amount places = 0;
  for (const HostId host : scratch_) {
    const Amount offered = room(host, resource_class);
    total -= std::min(offered, total);
    places += std::min(offered / smallest, most_on_one);
  }
  return total == 0 && places >= std::ssize(wants);
}

// There must be enough for all the slots, and for each set of those that are just alike.
bool TreeSearch::could_satisfy(const Contest& contest) {
  if (!is_enough_for(contest.resource_class, contest.wants)) return false;
  const auto kind = [this](const Want& want) {
    return std::tie(want.second, choices_[want.first].options);
  };
  sorted_wants_ = contest.wants;
  std::ranges::sort(sorted_wants_, {}, kind);
  for (std::span<const Want> left = sorted_wants_; !left.empty();) {
    const std::size_t alike =
        std::ranges::upper_bound(left, kind(left.front()), {}, kind) - left.begin();
    if (alike > 1 && alike < contest.wants.size() &&
        !is_enough_for(contest.resource_class, left.first(alike))) {
      return false;
    }
    left = left.subspan(alike);
  }
  return true;
}

bool TreeSearch::descend(std::size_t depth, const Visitor& visitor) {
  if (depth == order_.size()) return visitor(picks_);
  const std::size_t slot = order_[depth];
  const auto subtree_holds = [this](const auto& members) { return may_share_subtree(members); };
  bool go_on = true;
  choices_[slot].made = true;
  for (const HostId host : choices_[slot].options) {
    budget_.spend(slots_.size());
    picks_[slot] = host;
    if (keeps_apart(slot) && fits_beside_others(slot) &&
        (slots_[slot].whole || may_have_traits()) &&
        std::ranges::all_of(subtrees_, subtree_holds)) {
      go_on = descend(depth + 1, visitor);
      if (!go_on) break;
    }
  }
  choices_[slot].made = false;
  return go_on;
}

// The providers that the slot may still end up with.
std::span<const HostId> TreeSearch::possible(std::size_t slot) const {
  if (choices_[slot].made) return {&picks_[slot], 1};
  return choices_[slot].options;
}

bool TreeSearch::keeps_apart(std::size_t slot) const {
  if (!query_.isolate && query_.nested) return true;
  for (std::size_t other = 0; other < slots_.size(); ++other) {
    if (other == slot || !choices_[other].made) continue;
    const bool clash =
        picks_[other] == picks_[slot]
            ? query_.isolate && slots_[slot].whole && slots_[other].whole
            : !query_.nested && cloud_.root(picks_[other]) == cloud_.root(picks_[slot]);
    if (clash) return false;
  }
  return true;
}

bool TreeSearch::fits_beside_others(std::size_t slot) const {
  return std::ranges::all_of(contests_, [&](const Contest& contest) {
    Amount total = 0;
    std::size_t takers = 0;
    for (const auto& [other, amount] : contest.wants) {
      if (!choices_[other].made || picks_[other] != picks_[slot]) continue;
      total += amount;
      ++takers;
    }
    budget_.spend(contest.wants.size());
    return takers < 2 || total <= room(picks_[slot], contest.resource_class);
  });
}

bool TreeSearch::may_have_traits() const {
  budget_.spend(unsuffixed_traits_.size());
  return std::ranges::all_of(unsuffixed_traits_, [this](const HostSet& having) {
    return std::ranges::any_of(unsuffixed_, [&](std::size_t slot) {
      return std::ranges::any_of(possible(slot),
                                 [&](HostId host) { return having.contains(host); });
    });
  });
}

bool TreeSearch::may_share_subtree(const std::vector<std::size_t>& members) const {
  const auto covers_the_chosen = [&](HostId top) {
    budget_.spend(members.size());
    return std::ranges::all_of(members, [&](std::size_t slot) {
      return !choices_[slot].made || cloud_.is_within(picks_[slot], top);
    });
  };
  return std::ranges::any_of(members, [&](std::size_t slot) {
    return std::ranges::any_of(possible(slot), covers_the_chosen);
  });
}

}  // namespace berth::placement
