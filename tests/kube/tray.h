#pragma once

#include <deque>
#include <map>

#include "kube/live/outbox.h"

namespace berth::kube {

// Keeps letters and questions until the test answers them, and drops events.
class Tray final : public Outbox {
 public:
  struct Question {
    std::string verb;
    http::Multiplexer::Done done;
  };

  explicit Tray(Now now) : now_(std::move(now)) {}

  void post(Lane lane, Letter letter) override {
    if (lane == Lane::kPlacement) {
      letters_.push_back(std::move(letter));
    } else if (lane == Lane::kStatus) {
      reports_.push_back(std::move(letter));
    }
  }
  void ask(const Extender&, const std::string& verb, std::string,
           http::Multiplexer::Done done) override {
    questions.push_back({verb, std::move(done)});
  }
  void after(Clock::duration delay, std::function<void()> action) override {
    timers_.emplace(now_() + delay, std::move(action));
  }
  void abandon(const std::string&) override {
    for (const Question& question : std::exchange(questions, {})) question.done({{0}});
    while (!letters_.empty()) answer(0);
  }
  std::size_t waiting(Lane lane) const override {
    return lane == Lane::kPlacement ? letters_.size() : 0;
  }
  void drop_oldest(Lane) override {}

  // Returns the path of the oldest call, which is empty if it was withdrawn.
  std::string answer(int status, std::string body = "{}") {
    const Letter letter = std::move(letters_.at(0));
    letters_.pop_front();
    const std::optional<Call> call = letter.compose();
    if (call) letter.done(http::text_response(status, std::move(body)));
    return call ? call->path : "";
  }
  // Lets the oldest write of a status succeed. Returns its body, which is empty if there is none.
  std::string take_report() {
    if (reports_.empty()) return "";
    const Letter letter = std::move(reports_.front());
    reports_.pop_front();
    const std::optional<Call> call = letter.compose();
    if (call) letter.done(http::text_response(200, "{}"));
    return call ? call->body : "";
  }
  // To the oldest question. Returns its verb.
  std::string reply(http::Ending ending) {
    const Question question = std::move(questions.at(0));
    questions.pop_front();
    question.done(std::move(ending));
    return question.verb;
  }
  std::string reply(std::string body) { return reply({http::text_response(200, std::move(body))}); }
  void run_timers() {
    while (!timers_.empty() && timers_.begin()->first <= now_()) {
      timers_.extract(timers_.begin()).mapped()();
    }
  }

  std::deque<Question> questions;

 private:
  Now now_;
  std::deque<Letter> letters_;
  std::deque<Letter> reports_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
};

}  // namespace berth::kube
