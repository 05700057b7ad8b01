#pragma once

#include <map>
#include <set>

#include "kube/cluster/cluster.h"
#include "kube/live/outbox.h"
#include "kube/scheduler/config.h"

namespace berth::kube {

// Keeps the status of PodGroups in step with their members. Coscheduling's own controller may write
// it too, so a status is written when it comes about, and is not put back if another changes it.
class GroupReporter {
 public:
  GroupReporter(const Cluster& cluster, const Config& config, Outbox& outbox)
      : cluster_(cluster), config_(config), outbox_(outbox) {}

  // The group or one of its members has changed.
  void notice(const Name& group);
  // It has been decided, and cannot start for this reason.
  void fail(const Name& group, const std::string& message);
  // Only the leader may call it.
  void report();

 private:
  struct Record {
    Symbol failure;
    // What was last sent, and to which PodGroup of that name.
    Symbol uid;
    PodGroup::Status sent;
    bool is_sending = false;
  };

  std::optional<PodGroup::Status> status_of(const PodGroup& group, const Record& record) const;
  void send(const PodGroup& group, const PodGroup::Status& status);
  void resume(const Name& group, bool has_failed);

  const Cluster& cluster_;
  const Config& config_;
  Outbox& outbox_;
  // Only groups that have members are in these.
  std::map<Name, Record> records_;
  std::set<Name> due_;
};

}  // namespace berth::kube
