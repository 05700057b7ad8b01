#include "console/live_feed.h"

#include <fmt/core.h>

#include <filesystem>

namespace berth::console {
namespace {

constexpr std::chrono::milliseconds kCatchUpEvery{200};
constexpr std::chrono::seconds kProbeEvery{2};
constexpr std::chrono::seconds kLongestProbe{5};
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
      prober_(access, kLongestProbe),
      client_(std::move(access)),
      watch_(client_, {.collections = kube::all_collections()}),
      probing_([this](const std::stop_token& stop) {
        for (probe(stop); kube::sleep_for(kProbeEvery, stop);) probe(stop);
      }),
      following_([this](const std::stop_token& stop) {
        while (kube::sleep_for(kCatchUpEvery, stop)) catch_up();
      }) {}

// A watch of a server that hangs looks like one of a quiet cluster. The control plane may also be
// upgraded meanwhile.
void LiveFeed::probe(const std::stop_token& stop) {
  std::optional<kube::Version> version;
  std::string silence;
  try {
    version = prober_.version(stop);
  } catch (const kube::ApiError&) {  // NOLINT(bugprone-empty-catch): a refusal is an answer too.
  } catch (const ServerError& error) {
    silence = error.what();
  }
  const std::scoped_lock lock(mutex_);
  version_ = version.value_or(version_);
  silence_ = std::move(silence);
  has_probed_ = true;
  if (silence_.empty() && status_.state != State::kStale) answered_ = kube::wall_time();
}

void LiveFeed::catch_up() {
  kube::ClusterWatch::News news = watch_.take();
  const kube::Clock::time_point now = kube::Clock::now();
  const std::scoped_lock lock(mutex_);
  if (!news.updates.empty() || now - edited_ > kLongestEdition) {
    status_.edition = Edition{static_cast<std::int64_t>(status_.edition) + 1};
    edited_ = now;
  }
  for (kube::Update& update : news.updates) apply(std::move(update), cluster_);
  gaps_ = std::move(news.gaps);
  status_.trouble = news.trouble.empty() ? silence_ : std::move(news.trouble);
  if (!news.complete || !has_probed_) return;
  const bool is_stale = news.stale || !silence_.empty();
  status_.state = is_stale ? State::kStale : State::kLive;
  status_.last_seen = is_stale ? answered_ : std::nullopt;
}

Feed::Status LiveFeed::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

// The watch must go on while a question is open, and ties must fall as they do for a command, which
// numbers the nodes by name. So each edition that is asked about is a copy.
Books LiveFeed::read() {
  std::unique_lock lock(mutex_);
  kube::Input input{cluster_.inventory(), kube::wall_time()};
  const kube::Gaps gaps = gaps_;
  input.inventory.features = kube::Features(choice_, version_);
  lock.unlock();

  const auto loader = std::make_shared<kube::Loader>(default_namespace_, std::move(input));
  loader->custom_resources().use(custom_kinds_);
  gaps.tell(*loader);
  for (const std::string& path : files_) read_path(path, *loader);
  return {loader};
}

}  // namespace berth::console
