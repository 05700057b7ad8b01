#pragma once

#include "kube/live/claim_writes.h"
#include "kube/live/outbox.h"

namespace berth::kube {

// Brings one device claim on the API server to what berth has decided, one write at a time.
//
//   created ─> protected ─> allocated and reserved ─> reserved for more pods
//   deleted <─ unprotected <─ deallocated <─ reserved for fewer
//
// Each write names the version that the watch has last shown, and only the watch says what has
// become of it. Once that shows a later version, no earlier write can land any more. Until then the
// books hold the devices of any allocation that has been sent, whatever the answer was.
class ClaimKeeper : public std::enable_shared_from_this<ClaimKeeper> {
 public:
  // What all keepers share.
  struct Post {
    Cluster& cluster;
    Outbox& outbox;
    Now now;
    // Devices have become free in the books.
    std::function<void()> freed;
    std::string_view api;
    bool may_write = true;
  };

  // `stored` is unset for a claim that is to be created.
  ClaimKeeper(const Post& post, Name name, std::optional<StoredClaim> stored)
      : post_(post), name_(std::move(name)), stored_(std::move(stored)) {}

  // The claim is to get the allocation that the draft has.
  void propose(ResourceClaim draft);
  // An assumed pod counts on the claim, with the devices that the books show.
  void join(Consumer pod);
  // It no longer does. To take back is to undo what has been written for it.
  void leave(const std::string& uid, bool takes_back);
  // The claim is in the way of this waiting pod, and is to lose its devices unless another uses it.
  void give_up(Consumer pod);
  // Drops every aim but that of settling whether an allocation has landed.
  void stand_down();
  // Takes the watch's news into the books. Unset if the claim has gone.
  void see(std::optional<StoredClaim> stored);
  // Starts the next write, if one is due.
  void advance();

  // Why the pod cannot have the claim. Empty if it may yet.
  const std::string& failure_of(const std::string& uid) const;
  // The claim as the watch shows it, if it is reserved for the pod and will stay so. Else null.
  const ResourceClaim* confirmed_for(const std::string& uid) const;
  bool has_doubts() const { return post_.now() < may_land_until_; }
  // There is nothing left to do, and the books have the API server's word.
  bool is_idle() const;

 private:
  enum class Step : std::uint8_t {
    kNone,
    kCreate,
    kProtect,
    kAllocate,
    kAddConsumers,
    // The rest take something away.
    kDropConsumers,
    kDeallocate,
    kUnprotect,
    kDelete,
  };
  struct User {
    Consumer pod;
    int writes = 0;
    std::string failure;
  };
  // What is known of the writes over the stored version.
  struct Round {
    bool may_allocate = false;
    // One that takes something away, and may land. It is repeated until the version has changed.
    std::optional<ClaimWrite> undoing;
    int unanswered = 0;
    Clock::time_point paused_until;
  };

  bool is_stored_for(const std::string& uid) const;
  std::vector<Consumer> unreserved_users() const;
  std::vector<Consumer> reserved_leavers() const;
  Step next_step() const;
  ClaimWrite write_for(Step step) const;
  std::optional<Call> compose();
  void follow_up(const http::Response& response);
  void conclude(const http::Response& response);
  // An empty reason fails nobody.
  void fail_users(const std::string& why);
  void drop_bound_leavers();
  void book();

  const Post& post_;
  const Name name_;
  std::optional<StoredClaim> stored_;
  // Until the stored claim has an allocation.
  std::optional<ResourceClaim> draft_;
  std::string allocation_;
  std::vector<User> users_;
  std::vector<Consumer> leavers_;
  bool is_unwanted_ = false;

  Round round_;
  std::uint64_t rounds_ = 0;
  Clock::time_point may_land_until_;
  // From the posting of a letter until its answer. A refusal restores `before`.
  struct Flight {
    std::uint64_t round = 0;
    Round before;
    Clock::time_point landed_until;
    std::function<Call(std::string_view)> sequel;
  };
  std::optional<Flight> flight_;
};

// Says which of the claim's devices another claim holds too. Empty if there is none.
std::string clash_of_devices(const Cluster& cluster, const Name& claim,
                             const DeviceAllocation& allocation);

// Puts the claim into the books or, given null, takes it out. Returns whether that frees devices.
bool book_claim(Cluster& cluster, const Name& name, const ResourceClaim* claim);

}  // namespace berth::kube
