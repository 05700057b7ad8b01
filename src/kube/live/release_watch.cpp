#include "kube/live/release_watch.h"

#include <algorithm>

namespace berth::kube {
namespace {

// Most patch releases change nothing.
bool have_same_rules(Features a, const Features& b) {
  if (a.describe() != b.describe()) return false;
  a.stated = b.stated;
  a.followed = b.followed;
  return a == b;
}

}  // namespace

void OldestRelease::hear(const Version& answer) {
  if (answer <= chosen_) {
    if (answer < chosen_ && std::exchange(has_risen_, false)) wanted_ *= 2;
    chosen_ = answer;
    later_ = 0;
    return;
  }
  oldest_later_ = later_++ == 0 ? answer : std::min(oldest_later_, answer);
  // Any answer is better than a guess.
  if (later_ < wanted_ && chosen_.source == answer.source) return;
  chosen_ = oldest_later_;
  later_ = 0;
  has_risen_ = true;
}

ReleaseWatch::ReleaseWatch(Settings settings, Access access, Clock::duration period)
    : settings_(std::move(settings)),
      period_(period),
      client_(std::move(access), std::chrono::seconds(10)) {}

void ReleaseWatch::start(const std::stop_token& stop) {
  if (settings_.choice.version) return take_up({});
  std::optional<Version> first;
  while (!(first = ask(stop))) {
    if (!sleep_for(std::chrono::milliseconds(500), stop)) return;
  }
  take_up(*first);
  thread_ = std::jthread([this, release = OldestRelease(*first)](const std::stop_token& own) {
    keep_asking(release, own);
  });
}

std::shared_ptr<const Rules> ReleaseWatch::rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

std::optional<Version> ReleaseWatch::ask(const std::stop_token& stop) {
  // Once there are rules, the watches report a server that is down.
  const LogLevel level = rules() ? LogLevel::kDebug : LogLevel::kWarning;
  try {
    return client_.version(stop);
  } catch (const ApiError& error) {
    if (!stop.stop_requested()) tell(level, error.what());
    const bool will_not_say =
        error.status == 403 || error.status == 404 || error.status == ApiError::kGarbled;
    if (will_not_say && !rules()) return Version();
  } catch (const std::runtime_error& error) {
    tell(level, error.what());
  }
  return std::nullopt;
}

void ReleaseWatch::keep_asking(OldestRelease release, const std::stop_token& stop) {
  while (sleep_for(period_, stop)) {
    const Version before = release.chosen();
    if (const std::optional<Version> answer = ask(stop)) release.hear(*answer);
    if (release.chosen() == before) continue;
    try {
      take_up(release.chosen());
    } catch (const InputError& error) {
      log(LogLevel::kError, "the server is now of " + release.chosen().str() +
                                ", but berth keeps the rules that it has: " + error.what());
    }
  }
}

void ReleaseWatch::take_up(const Version& found) {
  const Features features(settings_.choice, found);
  if (rules() && have_same_rules(rules()->features, features)) return;
  auto fresh = std::make_shared<const Rules>(Rules{features, settings_.configure(features)});
  log(LogLevel::kInfo, "following " + features.describe());
  if (!features.caveat().empty()) log(LogLevel::kWarning, features.caveat());
  const std::lock_guard lock(mutex_);
  rules_ = std::move(fresh);
}

void ReleaseWatch::tell(LogLevel level, const std::string& trouble) {
  if (std::exchange(logged_, trouble) != trouble) log(level, trouble);
}

}  // namespace berth::kube
