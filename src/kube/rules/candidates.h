#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/rules/reason.h"
#include "ledger/host_set.h"

namespace berth::kube {

struct Rejection {
  Reason reason;
  HostSet hosts;
};

// Why no node can take the pod, whatever the node.
struct Refusal {
  enum class Kind : std::uint8_t {
    kUnschedulable,
    kError,        // It ends the attempt: nobody is preempted, and the text is all of the message.
    kUnsupported,  // Likewise, and the fault is berth's.
  };

  const Plugin* plugin;
  std::string text;
  Changes retry_on;
  Kind kind;
};

// The plain way asks each node by itself, where the quick way has a shortcut. It is the twin that
// shortcuts are tested against, and the only one that heeds an overlay.
enum class Way : std::uint8_t { kQuick, kPlain };

// The nodes that are still in the running. Rules take nodes out, each time with a reason.
class Candidates {
 public:
  // Nodes are simply dropped from the set.
  explicit Candidates(HostSet& hosts, Way way = Way::kQuick) : hosts_(hosts), way_(way) {}
  // Every check sees all of `judged`, and what it turns down is also recorded.
  Candidates(HostSet& hosts, const HostSet& judged, std::vector<Rejection>& record, Way way)
      : hosts_(hosts), way_(way), judged_(&judged), record_(&record) {}

  // Whose reasons follow.
  void hand_to(const Plugin& plugin, bool is_prefilter) {
    plugin_ = &plugin;
    is_prefilter_ = is_prefilter;
  }
  bool is_recording() const { return record_ != nullptr; }
  bool is_plain() const { return way_ == Way::kPlain; }

  // `remove` takes the unfit hosts out of the set that it is given.
  template <typename Remove>
  void narrow(const Reason& reason, Remove remove) {
    if (record_ == nullptr) {
      remove(hosts_);
      return;
    }
    HostSet passed = *judged_;
    remove(passed);
    hosts_ &= passed;
    if (passed == *judged_) return;
    Reason& noted = record_->emplace_back(Rejection{reason, *judged_ - passed}).reason;
    noted.plugin = plugin_;
    noted.is_from_prefilter = is_prefilter_;
  }
  void keep(const HostSet& fit, const Reason& reason) {
    narrow(reason, [&](HostSet& hosts) { hosts &= fit; });
  }
  void reject(const HostSet& unfit, const Reason& reason) {
    narrow(reason, [&](HostSet& hosts) { hosts -= unfit; });
  }
  // For a check that has no form over sets.
  template <typename IsUnfit>
  void reject_if(const Reason& reason, IsUnfit is_unfit) {
    narrow(reason, [&](HostSet& hosts) {
      for (const HostId host : hosts) {
        if (is_unfit(host)) hosts.erase(host);
      }
    });
  }
  // For a rule with one cause, which kube-scheduler words differently from node to node: how it
  // reads for some of the hosts that have just been turned down.
  void reword(HostSet hosts, const Reason& reason) {
    wordings_.emplace_back(Rejection{reason, std::move(hosts)}).reason.plugin = plugin_;
  }
  // The first refusal stands.
  void refuse(std::string text, Changes retry_on,
              Refusal::Kind kind = Refusal::Kind::kUnschedulable) {
    hosts_.clear();
    if (!refusal_) refusal_ = {plugin_, std::move(text), retry_on, kind};
  }

  // The hosts that the next check will look at.
  const HostSet& judged() const { return judged_ != nullptr ? *judged_ : hosts_; }
  // Those that have passed every check so far.
  const HostSet& remaining() const { return hosts_; }
  const std::optional<Refusal>& refusal() const { return refusal_; }
  std::vector<Rejection> take_wordings() { return std::move(wordings_); }

 private:
  HostSet& hosts_;
  Way way_;
  const HostSet* judged_ = nullptr;
  std::vector<Rejection>* record_ = nullptr;
  std::vector<Rejection> wordings_;
  std::optional<Refusal> refusal_;
  const Plugin* plugin_ = nullptr;
  bool is_prefilter_ = false;
};

}  // namespace berth::kube
