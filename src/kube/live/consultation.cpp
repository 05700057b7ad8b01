#include "kube/live/consultation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "kube/live/extender_calls.h"

namespace berth::kube {

void Consultation::ask_about_nodes(std::vector<Symbol> nodes, const Symbol& nominated) {
  if (std::ranges::count(nodes, nominated) != 0) fallback_ = std::exchange(nodes, {nominated});
  offer(std::move(nodes));
  proceed();
}

bool Consultation::has_yet_to_ask_about_victims() const {
  return !advice_.evictions && std::ranges::any_of(extenders_, [](const Extender* extender) {
    return !extender->preempt_verb.empty();
  });
}

void Consultation::ask_about_victims(std::vector<Eviction> evictions) {
  advice_.evictions = std::move(evictions);
  add_questions(&Extender::preempt_verb);
  proceed();
}

void Consultation::offer(std::vector<Symbol> nodes) {
  advice_ = {.approved = std::move(nodes)};
  error_.reset();
  add_questions(&Extender::filter_verb);
  add_questions(&Extender::prioritize_verb);
}

void Consultation::add_questions(Verb verb) {
  for (const Extender* extender : extenders_) {
    if (!(extender->*verb).empty()) questions_.push_back({extender, verb});
  }
}

void Consultation::proceed() {
  is_waiting_ = false;
  while (!pending_->has_left) {
    if (questions_.empty()) {
      if (!advice_.approved.empty() || fallback_.empty()) return;
      offer(std::exchange(fallback_, {}));
      continue;
    }
    const Question question = questions_.front();
    questions_.pop_front();
    std::optional<std::string> request = request_for(question);
    if (!request) continue;
    is_waiting_ = true;
    return outbox_.ask(*question.extender, question.extender->*question.verb, std::move(*request),
                       [weak = weak_from_this(), question](const http::Response& answer) {
                         if (const auto self = weak.lock()) self->take(question, answer);
                       });
  }
}

// nullopt if there is nothing left to choose from.
std::optional<std::string> Consultation::request_for(const Question& question) const {
  const std::string& pod = pending_->ref.uid;
  if (question.verb == &Extender::preempt_verb) {
    if (advice_.evictions->empty()) return std::nullopt;
    return preempt_request(*question.extender, originals_, pod, *advice_.evictions);
  }
  const std::size_t fewest = question.verb == &Extender::filter_verb ? 1 : 2;
  if (advice_.approved.size() < fewest) return std::nullopt;
  return nodes_request(*question.extender, originals_, pod, advice_.approved);
}

void Consultation::take(const Question& question, const http::Response& answer) {
  try {
    if (question.verb == &Extender::filter_verb) {
      take_filter_answer(*question.extender, answer, advice_);
    } else if (question.verb == &Extender::prioritize_verb) {
      take_prioritize_answer(*question.extender, answer, advice_);
    } else {
      take_preempt_answer(*question.extender, answer, advice_);
    }
  } catch (const ServerError& error) {
    take_error(question, error.what());
  }
  proceed();
}

void Consultation::take_error(const Question& question, const std::string& error) {
  if (question.extender->is_ignorable || question.verb == &Extender::prioritize_verb) {
    log(LogLevel::kWarning, fmt::format("{}: going on without the extender {}: {}",
                                        pending_->ref.name.str(), question.extender->name, error));
  } else if (question.verb == &Extender::filter_verb) {
    error_ = error;
    advice_.approved.clear();
  } else {
    advice_.preemption_error = error;
    advice_.evictions->clear();
  }
}

}  // namespace berth::kube
