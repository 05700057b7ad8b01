#include "kube/live/api_outbox.h"

#include <algorithm>
#include <thread>

#include "kube/live/extender_calls.h"

namespace berth::kube {
namespace {

// More would not be quicker, and would make the server drop watches.
constexpr std::size_t kMostInFlight = 64;

}  // namespace

Clock::duration RateLimit::time_for(double calls) const {
  constexpr double kLongestSeconds = 1e8;
  const double seconds = per_second_ > 0 ? std::min(calls / per_second_, kLongestSeconds) : 0;
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

Clock::duration RateLimit::wait(Clock::time_point now) const {
  return std::max(full_at_ - now - time_for(burst_ - 1), Clock::duration::zero());
}

void RateLimit::spend(Clock::time_point now) { full_at_ = std::max(full_at_, now) + time_for(1); }

ApiOutbox::ApiOutbox(ApiClient& client, RateLimit limit, const std::function<bool()>& may_send)
    : client_(client),
      may_send_(may_send),
      limit_(limit),
      event_limit_(limit),
      multiplexer_(may_send) {}

void ApiOutbox::reach(const std::vector<Extender>& extenders) {
  for (const Extender& extender : extenders) {
    if (extender.has_verbs()) extenders_[extender.position] = access_to(extender);
  }
}

void ApiOutbox::post(Lane lane, Letter letter) { of(lane).waiting.push_back({std::move(letter)}); }

void ApiOutbox::ask(const Extender& extender, const std::string& verb, std::string body,
                    http::Multiplexer::Done done) {
  // An answer may repeat the nodes that it was sent, and give a reason for each.
  const std::size_t most_bytes = (std::size_t{16} << 20) + 2 * body.size();
  const Access& access = extenders_.at(extender.position);
  const auto question = questions_.insert(questions_.end(), std::move(done));
  const auto answered = [this, question](http::Ending answer) {
    const http::Multiplexer::Done asker = std::move(*question);
    questions_.erase(question);
    asker(std::move(answer));
  };
  multiplexer_.start(std::make_shared<const http::ClientOptions>(access.transport),
                     {"POST", access.server + "/" + verb, access.headers, std::move(body)},
                     answered, most_bytes);
}

void ApiOutbox::after(Clock::duration delay, std::function<void()> action) {
  timers_.emplace(Clock::now() + delay, std::move(action));
}

void ApiOutbox::send() {
  constexpr std::size_t kMostBesideEvents = 8;
  if (!may_send_()) return;
  while (true) {
    const auto [first, second] = turns_ % 4 == 0 ? std::pair(Lane::kStatus, Lane::kPlacement)
                                                 : std::pair(Lane::kPlacement, Lane::kStatus);
    if (!start_one(first, kMostInFlight) && !start_one(second, kMostInFlight)) break;
    ++turns_;
  }
  while (start_one(Lane::kEvent, kMostBesideEvents)) continue;
}

// Returns whether the lane has moved.
bool ApiOutbox::start_one(Lane lane, std::size_t most_in_flight) {
  Line& line = of(lane);
  const std::size_t in_flight = multiplexer_.in_flight() - questions_.size();
  if (line.waiting.empty() || in_flight >= most_in_flight) return false;
  const Clock::time_point now = Clock::now();
  const Clock::time_point turn = std::max(now + limit_of(lane).wait(now), line.paused_until);
  if (turn > now) {
    next_turn_ = std::min(next_turn_, turn);
    return false;
  }
  Item item = std::move(line.waiting.front());
  line.waiting.pop_front();
  const std::optional<Call> call = item.letter.compose();
  if (!call) return true;
  limit_of(lane).spend(now);
  const std::uint64_t key = line.flying.empty() ? 0 : line.flying.rbegin()->first + 1;
  item.sent_at = now;
  line.flying.emplace(key, std::move(item));
  try {
    ApiClient::Signed ready = client_.sign(*call);
    multiplexer_.start(std::move(ready.transport), std::move(ready.request),
                       [this, lane, key](const http::Response& got) { finish(lane, key, got); });
  } catch (const std::runtime_error& no_credentials) {
    line.paused_until = Clock::now() + std::chrono::seconds(1);
    finish(lane, key, {0, {}, no_credentials.what()});
  }
  return true;
}

void ApiOutbox::finish(Lane lane, std::uint64_t key, const http::Response& response) {
  constexpr int kMostTries = 10;
  Line& line = of(lane);
  Item item = std::move(line.flying.extract(key).mapped());
  usual_latency_ += (Clock::now() - item.sent_at - usual_latency_) / 16;
  if (const auto pause = retry_after(response)) {
    for (Line& each : lines_) {
      // A server may limit events alone, and that must not hold up bindings.
      if (lane == Lane::kEvent && &each != &line) continue;
      each.paused_until = std::max(each.paused_until, Clock::now() + *pause);
    }
  }
  // Only these two are sure to have been turned away at the door.
  const bool may_repeat = response.status == 429 || (response.status == 401 && item.tries == 0 &&
                                                     client_.distrust_credentials());
  if (may_repeat && ++item.tries < kMostTries) return line.waiting.push_front(std::move(item));
  item.letter.done(response);
}

void ApiOutbox::wait(Clock::duration longest, std::timed_mutex* held) {
  const Clock::time_point now = Clock::now();
  Clock::time_point until =
      std::min(now + longest, std::exchange(next_turn_, Clock::time_point::max()));
  if (!timers_.empty()) until = std::min(until, timers_.begin()->first);
  multiplexer_.poll(std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now), held);
  let_answers_gather();
  while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

// Each poll visits every call that is under way. So while the server has its hands full, one poll
// for several answers is much cheaper than one for each, and the server loses no work by it.
void ApiOutbox::let_answers_gather() const {
  constexpr int kNapsInOneCall = 32;
  constexpr Clock::duration kShortestNap = std::chrono::milliseconds(1);
  constexpr Clock::duration kLongestNap = std::chrono::milliseconds(10);
  const Clock::duration nap = std::min(usual_latency_ / kNapsInOneCall, kLongestNap);
  const bool is_busy = multiplexer_.in_flight() - questions_.size() > kMostInFlight * 3 / 4;
  if (is_busy && nap >= kShortestNap) std::this_thread::sleep_for(nap);
}

void ApiOutbox::abandon(const std::string& why) {
  multiplexer_.cancel_all();
  const http::Response silence{0, {}, why};
  for (const http::Multiplexer::Done& asker : std::exchange(questions_, {})) asker({silence});
  for (const Line& line : std::exchange(lines_, {})) {
    for (const auto& [key, item] : line.flying) item.letter.done(silence);
    for (const Item& item : line.waiting) item.letter.done(silence);
  }
}

}  // namespace berth::kube
