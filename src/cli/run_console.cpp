#include "cli/run_console.h"

#include "console/console.h"

namespace berth::cli {
namespace {

constexpr std::string_view kConsolePath = "/debug/console";

class SchedulerFeed final : public console::Feed {
 public:
  explicit SchedulerFeed(kube::LiveScheduler& scheduler) : scheduler_(scheduler) {}

  Status status() const override {
    // Placing stops for each copy, so no page gets one more often than this.
    constexpr std::chrono::seconds kEdition{2};
    Status status{.source = scheduler_.is_shadow() ? "the shadow's books" : "the scheduler's books",
                  .edition = console::Edition{(kube::Clock::now() - start_) / kEdition},
                  .has_journal = true};
    if (scheduler_.is_ready()) {
      status.state = State::kLive;
      ready_at_ = kube::wall_time();
    } else if (ready_at_.load() == Timestamp{}) {
      status.state = State::kLoading;
    } else {
      status.state = State::kStale;
      status.last_seen = ready_at_;
    }
    return status;
  }

  console::Books read() override {
    kube::LiveScheduler::Books books = scheduler_.copy_of_books();
    const kube::Unchecked gap{
        .message =
            "the scheduler's books lack what it has no need to watch: Deployments, DaemonSets, "
            "Jobs, quotas, LimitRanges, PriorityClasses, events and usage. `berth console` reads "
            "them"};
    kube::Input input{std::move(books.inventory), kube::wall_time(), {gap}};
    return {std::make_shared<kube::Loader>(Symbol("default"), std::move(input)),
            std::move(books.config), std::move(books.holds)};
  }

  std::string decisions(const std::string& pod) override { return scheduler_.decisions(pod); }

 private:
  kube::LiveScheduler& scheduler_;
  const kube::Clock::time_point start_ = kube::Clock::now();
  mutable std::atomic<Timestamp> ready_at_{};
};

class ReviewedGate final : public console::Gate {
 public:
  explicit ReviewedGate(kube::Doorkeeper& doorkeeper) : doorkeeper_(doorkeeper) {}

  // Nothing is served without the cluster's credentials, which a page from elsewhere lacks.
  bool knows_host(const http::Request& /*request*/) const override { return true; }

  std::optional<Refusal> turn_away(const http::Request& request) const override {
    const int status = doorkeeper_.check(request);
    if (status == 200) return std::nullopt;
    return Refusal{status,
                   "It takes a token of the cluster, as from `kubectl create token`, with the "
                   "right to get the nonResourceURL /debug/console/*."};
  }

 private:
  kube::Doorkeeper& doorkeeper_;
};

}  // namespace

struct RunConsole::Parts {
  Parts(kube::LiveScheduler& scheduler, kube::Doorkeeper& doorkeeper)
      : feed(scheduler), gate(doorkeeper) {}

  SchedulerFeed feed;
  ReviewedGate gate;
  console::Console console{feed,
                           {.config = kube::ConfigFile(), .default_namespace = Symbol("default")},
                           gate,
                           std::string(kConsolePath) + "/"};
};

RunConsole::RunConsole(kube::LiveScheduler& scheduler, kube::Doorkeeper& doorkeeper)
    : parts_(std::make_unique<Parts>(scheduler, doorkeeper)) {}
RunConsole::~RunConsole() = default;

bool RunConsole::is_for_it(const http::Request& request) {
  return request.path().starts_with(kConsolePath);
}

http::Response RunConsole::answer(const http::Request& request) {
  return parts_->console.handle(request);
}

}  // namespace berth::cli
