#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "kube/model/pod.h"

namespace berth::kube {

// Ids follow the order in which pods were added, but that of a removed pod is used again.
enum class PodId : std::uint32_t {};

constexpr std::size_t index(PodId pod) { return static_cast<std::size_t>(pod); }

// Pods by id and by name. A pod's address is stable until it is removed.
class PodTable {
 public:
  PodTable();
  explicit PodTable(const PodTable& other);  // NOLINT(google-explicit-constructor): a copy is slow.
  PodTable(PodTable&&) noexcept;
  PodTable& operator=(PodTable&&) noexcept;
  ~PodTable();

  std::size_t size() const { return end_ - free_.size(); }
  // One more than the highest id ever given.
  std::size_t id_limit() const { return end_; }

  bool contains(PodId id) const { return index(id) < end_ && !(*this)[id].name.empty(); }
  const Pod& operator[](PodId id) const { return pages_[index(id) / kPage][index(id) % kPage]; }
  // Its name and namespace must stay as they are.
  Pod& edit(PodId id) { return pages_[index(id) / kPage][index(id) % kPage]; }

  std::optional<PodId> find(const Symbol& ns, std::string_view name) const;
  // Adds the pod, or replaces the one of its name.
  PodId put(Pod pod);
  void remove(PodId id);

  // Calls visit(id, pod) in order of id. The visitor may remove or change pods.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < end_; ++i) {
      const auto id = static_cast<PodId>(i);
      if (const Pod& pod = (*this)[id]; !pod.name.empty()) visit(id, pod);
    }
  }

 private:
  static constexpr std::size_t kPage = 256;
  struct Names;

  PodId take_free_id();

  // A free place holds a pod without a name.
  std::vector<std::vector<Pod>> pages_;
  std::size_t end_ = 0;
  std::vector<PodId> free_;
  std::unique_ptr<Names> names_;
};

}  // namespace berth::kube
