#include "kube/live/elector.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <random>

#include "base/log.h"
#include "document/writer.h"

namespace berth::kube {
namespace {

constexpr Kind kLease{"Lease", "coordination.k8s.io/v1", "leases", true, nullptr};

std::chrono::seconds whole_seconds(Clock::duration time) {
  return std::chrono::ceil<std::chrono::seconds>(time);
}

}  // namespace

std::string make_identity() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

Elector::Elector(Access access, ElectionSettings settings, std::string identity,
                 std::function<Stance()> stance, std::function<void()> notify)
    : settings_(std::move(settings)),
      identity_(std::move(identity)),
      stance_(std::move(stance)),
      notify_(std::move(notify)),
      // So that one call that hangs does not cost the lease.
      client_(std::move(access), whole_seconds(settings_.renew_deadline / 2)),
      thread_([this](const std::stop_token& stop) { compete(stop); }) {}

std::optional<std::uint64_t> Elector::term() const {
  const std::lock_guard lock(mutex_);
  return Clock::now() < leads_until_ ? std::optional(term_) : std::nullopt;
}

void Elector::compete(const std::stop_token& stop) {
  constexpr Clock::duration kIdlePeriod = std::chrono::milliseconds(20);
  std::string logged;
  for (Clock::duration pause{}; sleep_for(pause, stop);) {
    const Stance stance = stance_();
    pause = stance == Stance::kCompete ? settings_.retry_period : kIdlePeriod;
    if (stance != Stance::kCompete) {
      stop_leading();
      if (stance == Stance::kRelease) release();
      continue;
    }
    try {
      attempt(stop);
      logged.clear();
    } catch (const std::runtime_error& error) {
      if (std::exchange(logged, error.what()) != error.what() && !stop.stop_requested()) {
        log(LogLevel::kWarning, fmt::format("the lease {}: {}", settings_.lease.str(), logged));
      }
    }
    notify_();
  }
}

void Elector::stop_leading() {
  const std::lock_guard lock(mutex_);
  leads_until_ = {};
}

void Elector::attempt(const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  const http::Response found = client_.send({.path = path_of(kLease, settings_.lease)}, stop);
  if (!succeeded(found) && found.status != 404) throw ServerError(complaint_of(found));
  JsonParser parser;
  const Value lease = succeeded(found) ? parser.parse(found.body) : Value();
  const Value spec = lease["spec"];
  const std::string_view holder = spec["holderIdentity"].string();
  has_claimed_ = holder == identity_;
  if (!has_claimed_) stop_leading();

  // A lease that has been deleted may still have a holder who does not know.
  const bool is_taken = lease ? !holder.empty() && holder != identity_ : !seen_.empty();
  if (lease && std::exchange(seen_, spec.json()) != spec.json()) seen_since_ = Clock::now();
  const Clock::duration lasts = lease ? std::chrono::seconds(spec["leaseDurationSeconds"].integer())
                                      : settings_.lease_duration;
  if (is_taken && Clock::now() < seen_since_ + lasts) return;

  has_claimed_ = true;
  const http::Response written = client_.send(claim(lease, identity_), stop);
  if (written.status == 409) return;
  if (!succeeded(written)) throw ServerError(complaint_of(written));
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= leads_until_) ++term_;
  leads_until_ = start + settings_.renew_deadline;
}

// The resourceVersion in the metadata lets only one of several claims succeed.
Call Elector::claim(Value lease, const std::string& holder) const {
  const Value spec = lease["spec"];
  const bool changes_hands = !holder.empty() && spec["holderIdentity"].string() != holder;
  const std::string now = precise_wall_time();
  Writer body;
  body.begin_object().field("apiVersion", kLease.api_version).field("kind", kLease.name);
  if (lease) {
    body.field("metadata", lease["metadata"]);
  } else {
    body.key("metadata").object([&] { body.field("name", settings_.lease.name.str()); });
  }
  body.key("spec").object([&] {
    body.field("holderIdentity", holder).field("renewTime", now);
    body.field("leaseDurationSeconds",
               holder.empty() ? 1 : whole_seconds(settings_.lease_duration).count());
    if (changes_hands) {
      body.field("acquireTime", now);
    } else {
      body.field("acquireTime", spec["acquireTime"]);
    }
    body.field("leaseTransitions",
               spec["leaseTransitions"].integer() + (lease && changes_hands ? 1 : 0));
  });
  return {lease ? "PUT" : "POST",
          path_of(kLease, lease ? settings_.lease : Name{settings_.lease.ns, {}}),
          body.end_object().take()};
}

void Elector::resign() {
  thread_ = {};
  if (!term()) return;
  stop_leading();
  release();
}

void Elector::release() try {
  if (!std::exchange(has_claimed_, false)) return;
  const http::Response found = client_.send({.path = path_of(kLease, settings_.lease)});
  JsonParser parser;
  const Value lease = parser.parse(found.body);
  if (lease["spec"]["holderIdentity"].string() != identity_) return;
  const http::Response written = client_.send(claim(lease, ""));
  if (!succeeded(written)) throw ServerError(complaint_of(written));
} catch (const std::runtime_error& error) {
  log(LogLevel::kWarning, fmt::format("the lease is left to run out: {}", error.what()));
}

}  // namespace berth::kube
