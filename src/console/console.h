#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "console/gate.h"
#include "console/routes.h"

namespace berth::console {

// The page and its JSON routes. Nothing that it is asked changes the feed or a cluster.
class Console {
 public:
  // The feed and the gate must outlive it. `root` is the path of the page. Throws InputError if
  // the feed has objects that a command would refuse.
  Console(Feed& feed, Settings settings, const Gate& gate, std::string root = "/");

  // From any thread.
  http::Response handle(const http::Request& request);

 private:
  http::Response dispatch(const http::Request& request);
  http::Response ask(std::string_view question, const http::Request& request);
  http::Response try_out(const TrialRoute& route, const Call& call, Edition wanted);
  Answers& answers_as_of(Edition wanted);

  Feed& feed_;
  const Settings settings_;
  const Gate& gate_;
  const std::string root_;

  // Held for the length of a trial, which the other questions do not wait for.
  std::mutex trial_mutex_;
  std::atomic<std::int64_t> progress_ = 0;

  std::mutex mutex_;
  std::optional<Answers> answers_;
  std::map<std::string_view, http::Response> kept_;
  Edition edition_{};
};

}  // namespace berth::console
