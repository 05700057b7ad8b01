#pragma once

#include <thread>

#include "base/log.h"
#include "kube/client/api_client.h"
#include "kube/scheduler/config.h"

namespace berth::kube {

// What the scheduler goes by under one release.
struct Rules {
  Features features;
  Config config;
};

// Chooses among the releases that the servers of one control plane answer with during an upgrade.
// Like kube-scheduler, berth must not be ahead of any of them.
class OldestRelease {
 public:
  explicit OldestRelease(const Version& first) : chosen_(first) {}

  void hear(const Version& answer);
  const Version& chosen() const { return chosen_; }

 private:
  Version chosen_;
  // So many later answers in a row show that no server is left with the chosen one.
  std::int64_t wanted_ = 30;
  std::int64_t later_ = 0;
  Version oldest_later_;
  bool has_risen_ = false;
};

// Keeps the rules those of the server's release, and logs which they are.
class ReleaseWatch {
 public:
  struct Settings {
    FeatureChoice choice;
    // Throws InputError. It is called on any thread.
    std::function<Config(const Features&)> configure;
  };

  ReleaseWatch(Settings settings, Access access, Clock::duration period);

  // Waits until the server answers, and then goes on asking on a thread of its own. Throws
  // InputError if the settings do not suit its release.
  void start(const std::stop_token& stop);
  // Null until then. It is the same object for as long as the rules stay the same.
  std::shared_ptr<const Rules> rules() const;

 private:
  std::optional<Version> ask(const std::stop_token& stop);
  void keep_asking(OldestRelease release, const std::stop_token& stop);
  void take_up(const Version& found);
  void tell(LogLevel level, const std::string& trouble);

  const Settings settings_;
  const Clock::duration period_;
  ApiClient client_;
  std::string logged_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Rules> rules_;

  std::jthread thread_;
};

}  // namespace berth::kube
