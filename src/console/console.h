#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "console/answers.h"
#include "console/gate.h"

namespace berth::console {

// The page and its JSON routes. Nothing that it is asked changes the feed or a cluster.
class Console {
 public:
  // The feed must outlive it. Throws InputError if it has objects that a command would refuse.
  Console(Feed& feed, Settings settings, Gate gate);

  // From any thread.
  http::Response handle(const http::Request& request);

 private:
  http::Response dispatch(const http::Request& request);
  http::Response ask(std::string_view question, const http::Request& request);
  Answers& answers_as_of(Edition wanted);

  Feed& feed_;
  const Settings settings_;
  const Gate gate_;

  std::mutex mutex_;
  std::optional<Answers> answers_;
  std::map<std::string_view, http::Response> kept_;
  Edition edition_{};
};

}  // namespace berth::console
