#pragma once

#include <chrono>
#include <memory>

#include "kube/rules/arguments.h"
#include "kube/rules/candidates.h"
#include "kube/rules/tally.h"
#include "ledger/kernels.h"

namespace berth::kube {

inline constexpr Score kMaxScore = 100;

// What a rule's filter makes of one pod. Shortcuts rest on these, so say true if in doubt.
struct Traits {
  // Placing it can change whether a replica of it fits on another node.
  bool reaches_other_nodes = false;
  // Its replicas, which have the same spec and labels, may fare otherwise.
  bool differs_from_replicas = false;
  // Taking pods away can lose it a node.
  bool needs_company = false;
  // Placing pods elsewhere can gain it a node.
  bool awaits_balance = false;

  bool gains_by_arrivals() const { return needs_company || awaits_balance; }
};

// Something that a pod takes besides room on its node, as a change to the object that holds it.
struct Reservation {
  // For an object that comes or goes, both `before` and `after` are that object.
  enum class Action : std::uint8_t { kChange, kCreate, kDelete };

  Object before;
  Object after;
  // It lasts only until a controller has acted on it, so books without controllers leave it out.
  bool is_provisional = false;
  // How long a live pod waits for that controller.
  std::chrono::seconds patience{};
  Action action = Action::kChange;
  // The engine fills this in.
  const Plugin* plugin = nullptr;
};

// What a rule adds to the message of a pod that fits nowhere.
struct Remark {
  std::string text;
  // kube-scheduler then shows it alone.
  bool is_error = false;
  // What the rule would have given up, so that the next attempt may succeed.
  std::vector<Reservation> releases;
};

// How the filters have turned a pod down.
struct Defeat {
  const std::optional<Refusal>& refusal;
  // In the order in which the rules run.
  std::span<const Rejection> rejections;
};

// One of kube-scheduler's plugins. A rule holds only its arguments. It may borrow sets from the
// view's pool, which its caller takes back.
class Rule {
 public:
  virtual ~Rule() = default;

  virtual Traits traits(const Pod&) const = 0;

  // Why the pod may not enter the queue yet, if it may not.
  virtual std::optional<std::string> gate(const Pod&, const Cluster&) const { return std::nullopt; }
  // What berth cannot evaluate of the pod, if anything. It is asked even if the rule is disabled.
  virtual std::optional<std::string> unsupported(const Pod&, View&) const { return std::nullopt; }

  // What is checked before any rule's filter(), and whose reasons come first.
  virtual void prefilter(const Pod&, View&, Candidates&) const {}
  virtual void filter(const Pod&, View&, Candidates&) const {}
  // kube-scheduler reports a node's first reason only, but for a plugin that gives several at once.
  virtual bool gives_every_reason() const { return false; }
  // A shortcut for preemption. Of the nodes turned down for the reason, it may take out those whose
  // own pods of lower priority play no part in that reason.
  virtual void keep_curable(const Reason&, const Pod&, View&, HostSet&) const {}
  // A shortcut for preemption. It keeps at least the nodes that the pod could lose if their pods of
  // lower priority went.
  virtual void keep_company(const Pod& pod, View&, HostSet& hosts) const {
    if (!traits(pod).needs_company) hosts.clear();
  }

  // A shortcut for the search for groups. It lowers `most`, by host, where the rule lets fewer
  // replicas of the pod onto a node together than there is room for.
  virtual void limit_replicas(const Pod&, View&, const HostSet&,
                              std::span<std::int32_t> /*most*/) const {}

  // For a pod that fits nowhere. The engine itself words why preemption does not help.
  virtual bool preempts() const { return false; }
  virtual Remark postfilter(const Pod&, View&, const Defeat&) const { return {}; }

  // Gives raw points to the nodes that fit. Returns false if it has nothing to say about the pod.
  virtual bool score(const Pod&, View&, const HostSet& /*feasible*/, Tally&) const { return false; }
  // From raw points to 0..kMaxScore, given their range among the nodes that fit. As the points
  // grow, the score must move one way only.
  virtual Score normalise(const Pod&, double points, PointRange) const {
    return static_cast<Score>(points);
  }

  // In place of score(), for a rule that needs only a node's own row of the ledger and the pod's
  // footprint: the engine keeps these scores for the next pod with that footprint.
  virtual bool scores_from_ledger() const { return false; }
  virtual void add_scores(const Footprint&, const NodeLedger&, Rows, Score /*weight*/,
                          Score*) const {}
  // Enters the same scores into a blend of cpu and memory. Returns false if they are not of that
  // form. They then take a few times as long.
  virtual bool add_to_blend(const Footprint&, Score /*weight*/, Blend&) const { return false; }
  // Whether it acts on this annotation of a node.
  virtual bool reads_annotation(std::string_view /*key*/) const { return false; }

  // What the pod takes on a node that it has passed the filters for.
  virtual std::vector<Reservation> reserve(const Pod&, View&, HostId) const { return {}; }
};

// The rule that a node must have room. The engine's caches and preemption's sums stand in for its
// filter, and all of them go by for_each_need().
class RoomRule : public Rule {
 public:
  // Calls visit(resource, amount) for each that must be free on the pod's node.
  template <typename Visit>
  void for_each_need(const Footprint& footprint, Visit visit) const {
    visit(kPods, 1);
    for (const auto& [resource, amount] : footprint.requests) {
      if (resource.is_built_in() ? resource != kPods : checks(resource)) visit(resource, amount);
    }
  }
  virtual Reason lack_of(const ResourceName& resource, Amount amount) const = 0;
  // As in kube-scheduler, these resources replace the argument ignoredResources.
  virtual void leave_to_extenders(std::span<const ResourceName> resources) = 0;

 private:
  // Of a resource that is not built in.
  virtual bool checks(const ResourceName& resource) const = 0;
};

// kube-scheduler's extension points. A bit each.
using Points = std::uint16_t;
inline constexpr Points kPreEnqueue = 1 << 0;
inline constexpr Points kQueueSort = 1 << 1;
inline constexpr Points kPreFilter = 1 << 2;
inline constexpr Points kFilter = 1 << 3;
inline constexpr Points kPostFilter = 1 << 4;
inline constexpr Points kPreScore = 1 << 5;
inline constexpr Points kScore = 1 << 6;
inline constexpr Points kReserve = 1 << 7;
inline constexpr Points kPermit = 1 << 8;
inline constexpr Points kPreBind = 1 << 9;
inline constexpr Points kBind = 1 << 10;
inline constexpr Points kPostBind = 1 << 11;
// Those for groups of pods, which no rule extends.
inline constexpr Points kForGroups = 1 << 12;

// What a rule's filter looks at. The less, the less often it is run.
enum class Depends : std::uint8_t {
  kOnTolerations,  // The node, and of the pod only its tolerations.
  kOnObjects,      // Anything but other pods.
  kOnRoom,         // It is the RoomRule.
  kOnPods,
};

// What the registry holds of a rule: a constant in the rule's file.
struct RuleInfo {
  // Throws InputError for bad arguments. `args` is null if the configuration gives none.
  using Make = std::unique_ptr<Rule> (*)(Value args, const Features&);

  constexpr RuleInfo(std::string_view own_name, std::string_view short_heading, Points extends,
                     std::optional<Score> weight, Depends depending, Make maker,
                     bool Features::* only_with = nullptr)
      : name(own_name),
        heading(short_heading),
        points(extends),
        default_weight(weight),
        depends(depending),
        make(maker),
        feature(only_with) {}

  std::string_view name;
  // Of its column in a table of scores.
  std::string_view heading;
  Points points;
  // nullopt if the default profile lacks it.
  std::optional<Score> default_weight;
  Depends depends;
  Make make;
  // If set, the default profile has the rule only where this holds.
  bool Features::* feature;
};

// A rule's constructor takes its arguments, the features, both or neither.
template <typename T>
std::unique_ptr<Rule> make_rule(Value args, const Features& features) {
  if constexpr (std::is_constructible_v<T, Value, Features>) {
    return std::make_unique<T>(args, features);
  } else if constexpr (std::is_constructible_v<T, Value>) {
    return std::make_unique<T>(args);
  } else {
    expect_arguments(args, {});
    if constexpr (std::is_constructible_v<T, Features>) {
      return std::make_unique<T>(features);
    } else {
      return std::make_unique<T>();
    }
  }
}

// A rule with the arguments that one profile gives it.
struct Plugin {
  const RuleInfo* info;
  // Its place in the registry.
  std::size_t position;
  std::unique_ptr<const Rule> rule;

  std::string_view name() const { return info->name; }
};

// A share of the most points, in whole percent: kube-scheduler's default way to normalise.
inline Score share_of_most(double points, PointRange range) {
  const auto most = static_cast<std::int64_t>(range.most);
  return most == 0 ? 0 : static_cast<Score>(kMaxScore * static_cast<std::int64_t>(points) / most);
}

}  // namespace berth::kube
