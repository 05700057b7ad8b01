#pragma once

#include <map>

#include "kube/client/api_client.h"
#include "kube/cluster/cluster.h"
#include "kube/live/guard/room_request.h"

namespace berth::kube {

// A booking is in the books as an assumed pod of its own, under a name that no real pod can have.
inline constexpr char kBookingMark = '@';
inline bool is_booking(const Pod& pod) {
  return pod.assumed && pod.name.find(kBookingMark) != std::string::npos;
}

// The room that the guard has granted, until the watch shows the pod there or the time is up.
class Bookings {
 public:
  // The request may yet be refused by a quota or another webhook, and nobody says so.
  static constexpr std::chrono::seconds kLife{15};

  // `own_namespace` is where berth's own pods run.
  Bookings(Cluster& cluster, Symbol own_namespace)
      : cluster_(cluster), own_namespace_(std::move(own_namespace)) {}

  // Books the room if it allows the request.
  Ruling rule(const RoomRequest& request, const FreshLook& look, Clock::time_point now);

  struct Seen {
    // The pod has taken room that nobody had booked or assumed for it.
    bool is_missed = false;
    // Pods that wait for room should have another turn.
    bool frees_room = false;
  };
  // Takes the API server's word of a pod, before it enters the books.
  Seen see(const Pod& pod, bool gone);
  // Returns whether any has ended.
  bool expire(Clock::time_point now);
  std::size_t size() const { return bookings_.size(); }

 private:
  struct Booking {
    PodId stand_in;
    Clock::time_point end;
    // Of a binding, the pod's UID. Of a new pod, that of an earlier one of its name.
    std::string uid;
    bool is_binding = false;
  };

  const Pod* find(const Name& name) const;
  bool is_exempt(const Pod& pod) const;
  Ruling grant(Pod pod, const RoomRequest& request, const FreshLook& look, Booking booking);
  Ruling judge(const Pod& pod, const FreshLook& look);
  std::string refusal_of(const Pod& pod, const FreshLook* look);
  void take_in(const FreshLook& look, const Pod& asking);
  void book(Pod pod, Booking booking);

  Cluster& cluster_;
  Symbol own_namespace_;
  // By the pod's name. Of several with one name, at most one will come about.
  std::multimap<Name, Booking> bookings_;
  std::uint64_t serial_ = 0;
};

// How many nodes have more requested than they can give, by the pods that are bound.
std::size_t count_overbooked(const Cluster& cluster);

}  // namespace berth::kube
