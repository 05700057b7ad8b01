#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "kube/cluster/change.h"
#include "kube/cluster/device_ledger.h"
#include "kube/cluster/node_ledger.h"

namespace berth::kube {

// The objects as they were read, before they are in any books.
struct Inventory {
  // Of two with one name, the later counts.
  std::vector<Node> nodes;
  PodTable pods;
  Catalog catalog;
  // False if the input leaves storage out altogether, so that a missing claim proves nothing.
  bool knows_storage = true;
  // Why it cannot be told which devices exist or are in use. Empty if it can.
  Symbol device_gap;
  Features features;
};

// The books: nodes, pods, and what each node has handed out. Nothing else changes them.
//
// A node's name has a host, a row of the ledger, while the node exists or any pod counts on it.
class Cluster {
 public:
  Cluster();
  // Hosts are numbered in order of name, so that ties do not depend on the order of the input.
  explicit Cluster(Inventory inventory);
  Cluster(Cluster&&) noexcept;
  ~Cluster();

  // A copy of the objects, from which books can be made that are numbered afresh.
  Inventory inventory() const;
  // The same books with the same ids, for another thread. No trial is open in them.
  Cluster copy() const;

  const NodeLedger& ledger() const { return ledger_; }
  const DeviceLedger& device_ledger() const { return device_ledger_; }
  const Catalog& catalog() const { return catalog_; }
  bool knows_storage() const { return knows_storage_; }
  const Symbol& device_gap() const { return device_gap_; }
  const Features& features() const { return features_; }
  const PodTable& pods() const { return pods_; }
  const Pod& pod(PodId id) const { return pods_[id]; }

  // The hosts whose node exists.
  const HostSet& nodes() const { return nodes_; }
  std::size_t node_count() const { return node_count_; }
  // For a host whose node does not exist, only the name is set.
  const Node& node(HostId host) const { return hosts_[index(host)].node; }
  std::optional<HostId> find_node(const Symbol& name) const;
  // The hosts of nodes(), in order of name.
  std::vector<HostId> nodes_by_name() const;

  // Whether devices stand in for the resource on the nodes that do not list it. The second form
  // asks whether they do on this node.
  bool leaves_to_devices(const ResourceName& resource) const {
    return features_.extended_resources_from_devices && catalog_.class_behind(resource) != nullptr;
  }
  bool leaves_to_devices(const ResourceName& resource, HostId host) const;

  // The pods that hold room there, in no particular order.
  std::span<const PodId> pods_on(HostId host) const { return hosts_[index(host)].pods; }
  // The waiting pods that have been promised room there, and the hosts that have any.
  std::span<const PodId> nominees_on(HostId host) const { return hosts_[index(host)].nominees; }
  const HostSet& promised() const { return promised_; }
  bool any_promised() const { return nominee_count_ != 0; }
  // Where the pod holds room, whether or not that node exists.
  std::optional<HostId> host_of(PodId id) const;
  // How many pods of each priority hold room.
  const std::map<Priority, std::size_t>& priorities() const { return priorities_; }

  // The pods of each group, whatever their phase, in order of id. The key is Pod::group_id().
  const std::map<Name, std::vector<PodId>>& groups() const { return groups_; }
  std::span<const PodId> members_of(const Name& group) const;

  // Room that is held although no pod explains it. It counts as used.
  const Amounts& hold_on(HostId host) const { return hosts_[index(host)].hold; }
  void set_hold(HostId host, Amounts hold);

  // These add the object, or replace the one of its name.
  HostId put(Node node);
  PodId put(Pod pod);
  void put(Object object);
  // Its pods stay, and count again if it comes back.
  void remove_node(HostId host);
  void remove(PodId id);
  // Looks only at the object's kind and name.
  void erase(const Object& object);

  // Changes a pod in any way but its name.
  template <typename Edit>
  void update(PodId id, Edit edit) {
    before_change(id);
    const Interned<Membership> group = pods_[id].spec->group;
    edit(pods_.edit(id));
    after_change(id, group);
  }
  // Gives a waiting pod its node, without any check. Only commit() may call it.
  void bind(PodId id, HostId host, bool assumed = false);
  // Makes a pod wait again, without its node.
  void unbind(PodId id);

  // Undoes, when it goes, every change made since it came, unless it is kept. Trials nest.
  class Trial {
   public:
    explicit Trial(Cluster& cluster);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    // Its changes stay, until a trial that holds this one is undone.
    void keep() { is_kept_ = true; }

   private:
    Cluster& cluster_;
    std::size_t mark_;
    int depth_;
    bool is_kept_ = false;
  };
  // For a count that is kept outside the cluster: has the open trial, if any, undo a change to it.
  template <typename Undo>
  void on_undo(Undo undo) {
    if (is_recording()) undo_.emplace_back(std::move(undo));
  }

  // How many entries the log has had. Whatever is derived from the books is current as of one.
  std::uint64_t revision() const { return log_start_ + log_.size(); }
  // nullopt if the log no longer goes back so far.
  std::optional<std::span<const Change>> changes_since(std::uint64_t since) const;
  // The key of the object that one of those is about.
  const Name& name_in(const Change& change) const {
    return logged_names_[change.serial - first_serial_];
  }

  // Counts everything again from the pods and the claims, and mends the ledgers. Returns how many
  // hosts and pools were off.
  std::size_t recount();

 private:
  struct Host {
    Node node;
    std::vector<PodId> pods;
    std::vector<PodId> nominees;
    Amounts hold;
  };
  // Where a pod is counted, and its position in that host's list.
  struct Seat {
    HostId host{};
    std::uint32_t position = 0;
  };

  Cluster(const Cluster&);

  HostId host_named(const Symbol& name);
  void release_if_unused(HostId host);
  void post(const Pod& pod, HostId host, Amount sign, NodeLedger& ledger) const;
  void enter(PodId id, HostId host);
  void enter(PodId id);
  void leave(PodId id);
  void before_change(PodId id);
  void after_change(PodId id, const Interned<Membership>& former_group);
  void join_group(PodId id);
  void leave_group(PodId id, const Symbol& key);
  void log(Change change);
  void log(const Name& name, Change::Kind kind, std::size_t type = 0);
  void post_claim(const Object* before, const Object* after);
  std::size_t recount_devices();
  bool is_recording() const { return trials_ > 0 && !undoing_; }

  NodeLedger ledger_;
  DeviceLedger device_ledger_;
  Catalog catalog_;
  bool knows_storage_ = true;
  Symbol device_gap_;
  Features features_;
  PodTable pods_;
  std::vector<Seat> seats_;
  std::vector<Host> hosts_;
  absl::flat_hash_map<Symbol, HostId> names_;
  std::vector<HostId> free_hosts_;
  HostSet nodes_;
  std::size_t node_count_ = 0;
  HostSet promised_;
  std::size_t nominee_count_ = 0;
  std::map<Priority, std::size_t> priorities_;
  std::map<Name, std::vector<PodId>> groups_;

  std::vector<Change> log_;
  std::uint64_t log_start_ = 0;
  // One for each entry of the log that is about an object. Serials wrap around.
  std::vector<Name> logged_names_;
  std::uint32_t first_serial_ = 0;

  std::vector<std::function<void()>> undo_;
  int trials_ = 0;
  bool undoing_ = false;
};

}  // namespace berth::kube
