#pragma once

#include <map>

#include "kube/client/api_client.h"

namespace berth::kube {

// Recent answers, each for a time of its own. Any thread may use it. When it is full, all are
// forgotten, so that strangers cannot make it grow.
template <typename Answer>
class Expiring {
 public:
  std::optional<Answer> find(const std::string& question) {
    const std::lock_guard lock(mutex_);
    const auto found = answers_.find(question);
    if (found == answers_.end() || Clock::now() >= found->second.end) return std::nullopt;
    return found->second.answer;
  }

  void keep(const std::string& question, const Answer& answer, Clock::duration life) {
    constexpr std::size_t kMost = 256;
    const std::lock_guard lock(mutex_);
    if (answers_.size() >= kMost) answers_.clear();
    answers_[question] = {answer, Clock::now() + life};
  }

 private:
  struct Entry {
    Answer answer;
    Clock::time_point end;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> answers_;
};

}  // namespace berth::kube
