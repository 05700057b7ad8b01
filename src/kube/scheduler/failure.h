#pragma once

#include <map>

#include "kube/admission/outcome.h"
#include "kube/scheduler/profile.h"

namespace berth::kube {

// How many nodes gave each reason.
class ReasonCounts {
 public:
  void add(const Reason& reason, std::size_t nodes);
  auto begin() const { return counts_.begin(); }
  auto end() const { return counts_.end(); }

 private:
  struct ByText {
    bool operator()(const Reason& a, const Reason& b) const {
      return std::tie(a.cause->wording.text, a.resource, a.subject) <
             std::tie(b.cause->wording.text, b.resource, b.subject);
    }
  };

  std::map<Reason, std::size_t, ByText> counts_;
};

// Why preemption does not help.
struct Futility {
  enum class Bar : std::uint8_t { kNone, kPolicy, kEarlierVictims, kExtenders };

  // Why it was not tried or not allowed, if it was not.
  Bar bar = Bar::kNone;
  // Else how many nodes no eviction can cure, how many have no lesser pod, and what the others say
  // with all of their lesser pods gone.
  std::size_t incurable = 0;
  std::size_t without_victims = 0;
  ReasonCounts remaining;
  // Only extenders lead to these. kube-scheduler reports them in place of all of the above.
  std::vector<std::string> errors;
};

// Why a pod fits no node as things are. message_of() puts it into words.
struct Failure {
  // One of kUnschedulable, kGated and kUnsupported.
  Status status = Status::kUnschedulable;
  // If no node was tried: why not, in the words of whoever stopped it.
  std::string untried;
  // The attempt ended in an error, which `untried` has. kube-scheduler then only backs off.
  bool is_error = false;
  std::size_t nodes = 0;
  std::optional<Refusal> refusal;
  ReasonCounts reasons;
  // How many nodes the extenders have turned down, by their words.
  std::map<std::string, std::size_t> objections;
  // What the rules that were then asked to help have said, in order. nullopt stands for preemption.
  std::vector<std::optional<Remark>> remarks;
  // What they would have given up, so that the next attempt may succeed. Whoever asked does that.
  std::vector<Reservation> releases;
  Futility futility;
  // What ends the message: the victims that would help, or what berth itself has to add.
  std::string note;

  // These two go by all reasons of all rules, reported or not.
  Changes retry_on = kAnyChange;
  bool lacks_room = false;
  // Whether the node that it is nominated for may yet take it.
  bool keeps_nomination = false;
};

std::shared_ptr<const Failure> with_note(Failure failure, std::string_view note);

// To the letter as kube-scheduler has it:
// "0/5 nodes are available: 2 Insufficient cpu, 3 node(s) had untolerated taint(s)."
std::string message_of(const Failure& failure);

}  // namespace berth::kube
