#include "console/live_feed.h"

#include <fmt/core.h>

#include <filesystem>

namespace berth::console {
namespace {

constexpr std::chrono::milliseconds kCatchUpEvery{200};
// Answers change with the time too: a pod outstays its grace period.
constexpr std::chrono::seconds kLongestEdition{30};

std::vector<std::string> lasting(std::vector<std::string> files) {
  for (const std::string& path : files) {
    std::error_code error;
    const std::filesystem::file_status file = std::filesystem::status(path, error);
    if (path == "-" || is_other(file)) {
      throw InputError(fmt::format(
          "-f {}: a live console reads its files again when the cluster changes, which a pipe "
          "does not allow. Save it to a file",
          path));
    }
    if (error) throw InputError(fmt::format("{}: {}", path, error.message()));
  }
  return files;
}

}  // namespace

LiveFeed::LiveFeed(kube::Access access, std::vector<std::string> files, Symbol default_namespace,
                   std::shared_ptr<const kube::CustomKinds> custom_kinds,
                   kube::FeatureChoice choice)
    : files_(lasting(std::move(files))),
      default_namespace_(std::move(default_namespace)),
      custom_kinds_(std::move(custom_kinds)),
      choice_(std::move(choice)),
      status_{State::kLoading, access.server},
      client_(std::move(access)),
      watch_(client_, {.collections = kube::all_collections()}),
      thread_([this](const std::stop_token& stop) {
        while (kube::sleep_for(kCatchUpEvery, stop)) catch_up(stop);
      }) {}

void LiveFeed::catch_up(const std::stop_token& stop) {
  kube::ClusterWatch::News news = watch_.take();
  const kube::Clock::time_point now = kube::Clock::now();
  // The control plane may be upgraded meanwhile.
  std::optional<kube::Version> version;
  if (news.complete && !news.stale && now > next_version_check_) {
    version = kube::server_version(client_, stop);
    next_version_check_ = now + kLongestEdition;
  }
  const std::scoped_lock lock(mutex_);
  version_ = version.value_or(version_);
  if (!news.updates.empty() || now - edited_ > kLongestEdition) {
    status_.edition = Edition{static_cast<std::int64_t>(status_.edition) + 1};
    edited_ = now;
  }
  for (kube::Update& update : news.updates) apply(std::move(update), cluster_);
  gaps_ = std::move(news.gaps);
  status_.trouble = std::move(news.trouble);
  if (news.complete) status_.state = news.stale ? State::kStale : State::kLive;
}

Feed::Status LiveFeed::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

// The watch must go on while a question is open, and ties must fall as they do for a command, which
// numbers the nodes by name. So each edition that is asked about is a copy.
kube::Input LiveFeed::read() {
  std::unique_lock lock(mutex_);
  kube::Input input{cluster_.inventory()};
  const kube::Gaps gaps = gaps_;
  input.inventory.features = kube::Features(choice_, version_);
  lock.unlock();

  // A loader refuses an input without nodes, but a cluster may well have none for a while.
  if (input.inventory.nodes.empty() && files_.empty()) {
    for (const std::string& gap : gaps.warnings) input.unchecked.push_back({.message = gap});
  } else {
    kube::Loader loader(default_namespace_, std::move(input));
    loader.custom_resources().use(custom_kinds_);
    gaps.tell(loader);
    for (const std::string& path : files_) read_path(path, loader);
    input = std::move(loader).finish();
  }
  input.newest = kube::wall_time();
  return input;
}

}  // namespace berth::console
