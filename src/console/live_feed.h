#pragma once

#include <mutex>
#include <thread>

#include "console/feed.h"
#include "kube/client/cluster_watch.h"

namespace berth::console {

// A cluster, kept current by watches. It only reads, and outlasts a server that is away.
class LiveFeed final : public Feed {
 public:
  // The `files` are read after the cluster, again for each edition. Throws InputError if one of
  // them can be read only once.
  LiveFeed(kube::Access access, std::vector<std::string> files, Symbol default_namespace,
           std::shared_ptr<const kube::CustomKinds> custom_kinds, kube::FeatureChoice choice);

  Status status() const override;
  Books read() override;

 private:
  void catch_up();
  void probe(const std::stop_token& stop);

  const std::vector<std::string> files_;
  const Symbol default_namespace_;
  std::shared_ptr<const kube::CustomKinds> custom_kinds_;
  const kube::FeatureChoice choice_;

  mutable std::mutex mutex_;
  Status status_;
  kube::Cluster cluster_;
  kube::Gaps gaps_;
  kube::Version version_;
  kube::Clock::time_point edited_;
  // `silence_` says why the last probe had no answer, and `answered_` when a probe last had one.
  bool has_probed_ = false;
  std::string silence_;
  std::optional<Timestamp> answered_;

  kube::ApiClient prober_;
  kube::ApiClient client_;
  kube::ClusterWatch watch_;
  std::jthread probing_;
  std::jthread following_;
};

}  // namespace berth::console
