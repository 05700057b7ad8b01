#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/value.h"
#include "kube/model/node.h"
#include "kube/model/pod.h"

// What the API server asks of the guard, and what the guard answers.

namespace berth::kube {

// A binding, or a new pod that names its node.
struct RoomRequest {
  // The uid of the AdmissionReview.
  std::string review;
  Name pod;
  // A binding may leave it out.
  std::string uid;
  // Empty if the request takes no room.
  Symbol node;
  // Unset for a binding.
  std::optional<Pod> created;
  bool is_dry_run = false;
  // The fieldManager of the call.
  std::string signature;
};

// Throws InputError if it is no AdmissionReview. A pod that berth cannot read is given no node.
RoomRequest decode_review(Value review);

// What the guard has read from the API server itself, after the request came.
struct FreshLook {
  struct Site {
    // Unset if there is no such node.
    std::optional<Node> node;
    std::vector<Pod> pods;
  };

  // kBusy if too many other requests were waiting for the server.
  enum class Search : std::uint8_t { kNotYet, kDone, kBusy, kFailed };

  // For the pod of the request's name, and that pod if there is one.
  Search search = Search::kNotYet;
  std::optional<Pod> pod;
  std::shared_ptr<const Site> site;
  // The UIDs of the pods that the books had on the node before the site was read. Only one of these
  // can be missing there for having gone.
  std::vector<std::string> residents;
};

struct Ruling {
  enum class Kind : std::uint8_t { kAllowed, kRefused, kUnchecked };
  enum class Doubt : std::uint8_t { kNone, kAboutPod, kAboutSite };

  Kind kind = Kind::kUnchecked;
  std::string refusal;
  bool is_name_taken = false;
  // What the books may be behind on. The ruling stands if there is no time to look.
  Doubt doubt = Doubt::kNone;
  // For FreshLook.
  std::vector<std::string> residents;
};

std::string answer_review(const std::string& review, const Ruling& ruling);

}  // namespace berth::kube
