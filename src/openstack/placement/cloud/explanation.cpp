#include "openstack/placement/cloud/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/placement/cloud/candidates.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

// Adds what the search checks one provider at a time.
std::vector<Requirement> all_requirements(const Cloud& cloud, const Slot& slot) {
  std::vector<Requirement> all = requirements_of(cloud, slot);
  for (const auto& [name, amount] : slot.resources) {
    HostSet met = cloud.providers();
    for (const HostId host : cloud.with_inventory(name)) {
      met.set(host, cloud.provider(host).inventories.at(name).allows(amount));
    }
    all.push_back(
        {fmt::format("min_unit, max_unit and step_size that allow {} {}", amount, name.str()),
         std::move(met)});
  }
  return all;
}

NearMiss nearest_miss(const Cloud& cloud, const Slot& slot, const std::vector<Requirement>& all,
                      const HostSet& among) {
  const auto distance = [&](HostId host) {
    double shortfall = 0;
    for (const auto& [name, amount] : slot.resources) {
      const auto free = static_cast<double>(cloud.free(host, name));
      shortfall += std::max(0.0, 1 - free / static_cast<double>(amount));
    }
    const auto fails = [&](const Requirement& one) { return !one.met.contains(host); };
    return std::pair(std::ranges::count_if(all, fails), shortfall);
  };
  const HostId best = std::ranges::min(cloud.in_order(among), {}, distance);
  NearMiss miss{cloud.provider(best).uuid, cloud.provider(best).name};
  for (const Requirement& requirement : all) {
    if (!requirement.met.contains(best)) miss.lacks.push_back(requirement.text);
  }
  for (const auto& [name, amount] : slot.resources) miss.free[name] = cloud.free(best, name);
  return miss;
}

void add_step(std::vector<Step>& steps, std::string constraint, std::size_t& left,
              const HostSet& now) {
  const std::size_t before = std::exchange(left, now.size());
  steps.push_back({std::move(constraint), before - left, left});
}

SlotExplanation explain_slot(const Cloud& cloud, const Slot& slot, Budget& budget) {
  SlotExplanation explained{slot.group->suffix, slot.resources};
  const std::vector<Requirement> all = all_requirements(cloud, slot);
  HostSet hosts = cloud.providers();
  std::size_t left = hosts.size();
  budget.spend(left * all.size());
  for (const Requirement& requirement : all) {
    add_step(explained.steps, requirement.text, left, hosts &= requirement.met);
  }
  // A provider outside the tree that was asked for is no near miss. That requirement comes first.
  const HostSet& among = slot.group->in_tree ? all.front().met : cloud.providers();
  if (left == 0 && !among.empty()) explained.nearest_miss = nearest_miss(cloud, slot, all, among);
  return explained;
}

std::string name_of(const std::string& suffix, const Resources& resources) {
  return resources.empty() ? "group " + suffix
                           : fmt::format("resources{}={}", suffix, describe(resources));
}

std::vector<Step> narrow_trees(const Cloud& cloud, const Query& query, Budget& budget) {
  std::vector<Step> steps;
  std::size_t left = cloud.roots().size();
  Query partial{.root_traits = query.root_traits};
  const auto step = [&](std::string constraint) {
    add_step(steps, std::move(constraint), left, viable_trees(cloud, partial, budget));
  };
  if (const std::string roots = describe(partial); !roots.empty()) step(roots);
  for (const Group& group : query.groups) {
    Group& growing = partial.groups.emplace_back(group);
    if (!group.suffix.empty()) {
      step(name_of(group.suffix, group.resources));
      continue;
    }
    growing.resources.clear();
    growing.traits.required.clear();
    for (const auto& wanted : group.resources) {
      growing.resources.insert(wanted);
      step(name_of("", {wanted}));
    }
    for (const std::set<Symbol>& choice : group.traits.required) {
      growing.traits.required.push_back(choice);
      step("required=" + describe_any(choice));
    }
  }
  partial.isolate = query.isolate;
  if (query.isolate) step("group_policy=isolate");
  for (const std::set<std::string>& suffixes : query.same_subtree) {
    partial.same_subtree.push_back(suffixes);
    step("same_subtree=" + join(std::vector(suffixes.begin(), suffixes.end()), ","));
  }
  partial.nested = query.nested;
  if (!query.nested) step("one provider of a tree, before version 1.29");
  return steps;
}

// Such as " 1500 DISK_GB is above its max_unit of 1000."
std::string note_units(const Provider& provider, const Resources& wanted) {
  std::string note;
  for (const auto& [name, amount] : wanted) {
    const auto found = provider.inventories.find(name);
    if (found == provider.inventories.end() || found->second.allows(amount)) continue;
    const Inventory& inventory = found->second;
    note += fmt::format(" {} {} is ", amount, name.str());
    if (amount > inventory.max_unit) {
      note += fmt::format("above its max_unit of {}.", inventory.max_unit);
    } else if (amount < inventory.min_unit) {
      note += fmt::format("below its min_unit of {}.", inventory.min_unit);
    } else {
      note += fmt::format("no multiple of its step_size of {}.", inventory.step_size);
    }
  }
  return note;
}

std::string summarise(const Cloud& cloud, const Explanation& explained) {
  if (explained.viable_trees > 0) {
    return fmt::format("Candidates were found in {}.",
                       counted(static_cast<std::int64_t>(explained.viable_trees), "tree"));
  }
  if (cloud.providers().empty()) return "There are no resource providers.";
  const auto emptier = [](const std::vector<Step>& steps) {
    return std::ranges::find(steps, std::size_t{0}, &Step::left);
  };
  for (const SlotExplanation& slot : explained.slots) {
    const auto last = emptier(slot.steps);
    if (last == slot.steps.end()) continue;
    std::string message =
        fmt::format("No provider can give {}: asking for {} removed the last {}.",
                    name_of(slot.suffix, slot.resources), last->constraint, last->removed);
    if (const auto& miss = slot.nearest_miss) {
      message +=
          fmt::format(" The nearest is {}, which fails: {}", miss->name, join(miss->lacks, "; "));
      message += miss->free.empty() ? "." : fmt::format(" (free: {}).", describe(miss->free));
      message += note_units(cloud.provider(*cloud.find(miss->uuid)), slot.resources);
    }
    return message;
  }
  const Step& last = *emptier(explained.trees);
  return fmt::format("No tree has it all: {} removed the last {}.", last.constraint, last.removed);
}

void write_slot(Writer& out, const SlotExplanation& slot) {
  write_resources(out.begin_object().field("group", slot.suffix), slot.resources);
  write_steps(out, "providers", slot.steps);
  out.key("nearest_miss");
  if (const auto& miss = slot.nearest_miss) {
    out.begin_object().field("uuid", miss->uuid.str()).field("name", miss->name);
    out.array("fails", miss->lacks).key("free").begin_object();
    for (const auto& [name, amount] : miss->free) out.field(name.str(), amount);
    out.end_object().end_object();
  } else {
    out.null();
  }
  out.end_object();
}

}  // namespace

Explanation explain(const Cloud& cloud, const Query& query, Budget budget) {
  Explanation explained;
  for (const Slot& slot : slots_of(query)) {
    explained.slots.push_back(explain_slot(cloud, slot, budget));
  }
  explained.trees = narrow_trees(cloud, query, budget);
  explained.viable_trees = explained.trees.back().left;
  explained.message = summarise(cloud, explained);
  return explained;
}

void write_steps(Writer& out, std::string_view key, const std::vector<Step>& steps) {
  out.array(key, steps, [&](const Step& step) {
    out.begin_object().field("constraint", step.constraint).field("removed", step.removed);
    out.field("left", step.left).end_object();
  });
}

void write_explanation(Writer& out, const Explanation& explanation) {
  out.object([&] {
    out.field("message", explanation.message).field("viable_trees", explanation.viable_trees);
    out.array("parts", explanation.slots, [&](const auto& slot) { write_slot(out, slot); });
    write_steps(out, "trees", explanation.trees);
  });
}

}  // namespace berth::placement
