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
  // The feed and the gate must outlive it. `root` is the path of the page.
  Console(Feed& feed, Settings settings, const Gate& gate, std::string root = "/");

  // Takes the feed's objects now, and not at the first question. Returns what the loader could not
  // check. Throws InputError if a command would refuse the objects or the configuration.
  std::vector<kube::Unchecked> load();
  // From any thread.
  http::Response handle(const http::Request& request);

 private:
  http::Response dispatch(const http::Request& request);
  http::Response ask(std::string_view question, const http::Request& request);
  http::Response try_out(const TrialRoute& route, const Call& call, Edition wanted);
  // These two need `mutex_`.
  const Books& books_as_of(Edition wanted);
  Answers& answers_as_of(Edition wanted);

  Feed& feed_;
  const Settings settings_;
  const Gate& gate_;
  const std::string root_;

  // Held for the length of a trial, which the other questions do not wait for.
  std::mutex trial_mutex_;
  std::atomic<std::int64_t> progress_ = 0;

  std::mutex mutex_;
  std::optional<Books> books_;
  // Made from `books_` at the first quick question. A trial needs only the books.
  std::optional<Answers> answers_;
  std::map<std::string_view, http::Response> kept_;
  Edition edition_{};
};

}  // namespace berth::console
