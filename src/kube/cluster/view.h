#pragma once

#include <memory>

#include "base/require.h"
#include "kube/cluster/attachment_index.h"
#include "kube/cluster/budget_index.h"
#include "kube/cluster/device_allocator.h"
#include "kube/cluster/families.h"
#include "kube/cluster/gpu_index.h"
#include "kube/cluster/pod_index.h"
#include "kube/cluster/storage_index.h"

namespace berth::kube {

// A cluster as the scheduling rules read it: the books, and indexes that follow their log.
// It never changes the cluster, which must outlive it.
class View {
 public:
  explicit View(const Cluster& cluster);

  // Call it after the cluster has changed. What the indexes have handed out is void afterwards.
  void catch_up();

  const Cluster& cluster() const { return cluster_; }
  const Catalog& catalog() const { return cluster_.catalog(); }
  SetPool& sets() { return indexes_->sets; }
  NodeIndex& nodes() { return current().nodes; }
  PodIndex& pods() { return current().pods; }
  StorageIndex& storage() { return current().storage; }
  AttachmentIndex& attachments() { return current().attachments; }
  DeviceIndex& devices() { return current().devices; }
  DeviceAllocator& allocator() { return current().allocator; }
  GpuIndex& gpus() { return current().gpus; }
  Families& families() { return current().families; }
  BudgetIndex& budgets();

  // How often the indexes have been built.
  std::size_t builds() const { return builds_; }

  // While it lasts, the view shows one host with pods added or taken away, and only that host may
  // be asked about.
  class Overlay {
   public:
    Overlay(View& view, HostId host);
    Overlay(const Overlay&) = delete;
    Overlay& operator=(const Overlay&) = delete;
    ~Overlay();

    HostId host() const { return host_; }
    void add(PodId id) { suppose(id, 1); }
    void remove(PodId id) { suppose(id, -1); }

   private:
    friend class View;

    void suppose(PodId id, std::int32_t change);

    View& view_;
    HostId host_;
    PerResource<Sum> more_used_;
    // The pods that are there once more, or once less, than in the books.
    std::vector<std::pair<PodId, std::int32_t>> differences_;
  };

  // These take an overlay into account, as the pod index does.
  void keep_fitting(const ResourceName& resource, Amount amount, HostSet& hosts) const;
  const AttachmentIndex::Attached& attached(HostId host);

 private:
  struct Indexes {
    explicit Indexes(const Cluster& cluster)
        : sets(cluster.ledger().width()),
          nodes(cluster, sets),
          pods(cluster, nodes),
          storage(cluster, nodes, sets),
          attachments(cluster),
          devices(cluster),
          allocator(cluster, devices),
          gpus(cluster, devices),
          families(cluster.catalog()) {}

    SetPool sets;
    NodeIndex nodes;
    PodIndex pods;
    StorageIndex storage;
    AttachmentIndex attachments;
    DeviceIndex devices;
    DeviceAllocator allocator;
    GpuIndex gpus;
    Families families;
    std::optional<BudgetIndex> budgets;
  };

  Indexes& current() {
    require(revision_ == cluster_.revision(), "a view must catch up before it is read");
    return *indexes_;
  }
  bool follow(std::span<const Change> changes);
  bool is_overgrown() const;

  const Cluster& cluster_;
  std::unique_ptr<Indexes> indexes_;
  std::uint64_t revision_;
  std::size_t builds_ = 1;
  const Overlay* overlay_ = nullptr;
  // Under the overlay, until it changes in a pod with volumes.
  std::optional<AttachmentIndex::Attached> supposed_attached_;
};

}  // namespace berth::kube
