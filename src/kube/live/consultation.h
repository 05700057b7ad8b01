#pragma once

#include <deque>

#include "kube/live/originals.h"
#include "kube/live/outbox.h"
#include "kube/live/pending_pod.h"
#include "kube/scheduler/advice.h"

namespace berth::kube {

// Asks a pod's extenders, one after another, and gathers their advice. It never touches the books.
// It must be owned by a shared_ptr. Once it is destroyed, an answer that still comes is dropped.
class Consultation : public std::enable_shared_from_this<Consultation> {
 public:
  Consultation(Outbox& outbox, const Originals& originals, SharedPendingPod pending,
               std::vector<const Extender*> extenders)
      : outbox_(outbox),
        originals_(originals),
        pending_(std::move(pending)),
        extenders_(std::move(extenders)) {}

  // The nodes that the pod fits. If it is nominated for one of them, that one is offered first and
  // alone.
  void ask_about_nodes(std::vector<Symbol> nodes, const Symbol& nominated);
  bool has_yet_to_ask_about_victims() const;
  void ask_about_victims(std::vector<Eviction> evictions);

  const SharedPendingPod& pending() const { return pending_; }
  bool is_waiting() const { return is_waiting_; }
  // These count only while it is not waiting. After an error there is no advice.
  const std::optional<std::string>& error() const { return error_; }
  const Advice& advice() const { return advice_; }

 private:
  using Verb = std::string Extender::*;
  struct Question {
    const Extender* extender;
    Verb verb;
  };

  void offer(std::vector<Symbol> nodes);
  void add_questions(Verb verb);
  void proceed();
  std::optional<std::string> request_for(const Question& question) const;
  void take(const Question& question, const http::Response& answer);
  void take_error(const Question& question, const std::string& error);

  Outbox& outbox_;
  const Originals& originals_;
  SharedPendingPod pending_;
  std::vector<const Extender*> extenders_;

  std::deque<Question> questions_;
  // What to offer if the nominated node is turned down.
  std::vector<Symbol> fallback_;
  bool is_waiting_ = false;
  Advice advice_;
  std::optional<std::string> error_;
};

}  // namespace berth::kube
