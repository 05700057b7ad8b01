#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/store/database.h"

namespace berth::placement {

// The cloud in a database, with a copy in memory. Any number of threads may use a store, and any
// number of stores one database. Each call sees every write that returned before it began.
//
// While the database is out of reach, calls throw ServerError. A write that throws it may or may
// not have happened.
class Store {
 public:
  // Returns what to change, or throws to refuse. It may run on another caller's thread, and more
  // than once: only the last run counts.
  using Edit = std::function<Change(const Cloud&)>;

  // A replica that falls more than `history` transactions behind reads everything again.
  explicit Store(std::string_view url, std::int64_t history = 10'000);

  void read(const std::function<void(const Cloud&)>& look);
  // The edit runs under the database's lock, on the newest cloud. Returns once it is durable.
  void write(const Edit& edit);
  // For a long look, which no write waits for. See Cloud::snapshot() for what it lacks.
  std::shared_ptr<const Cloud> snapshot();

  // Throws unless the database answers and, as far as can be told, takes writes.
  void check_health();

  const DatabaseUrl& url() const { return url_; }

 private:
  struct Pending {
    const Edit& edit;
    bool done = false;
    std::exception_ptr failure;
  };

  void disconnect(const std::exception& cause);
  void with_connection(const std::function<void()>& repeatable);
  bool is_behind(bool lock);
  void catch_up();
  void refresh();
  void commit(const std::vector<Pending*>& batch);
  void try_commit(const std::vector<Pending*>& batch);
  void try_writing();
  void save(const Change& change, std::int64_t next);

  const DatabaseUrl url_;
  const std::int64_t history_;

  std::mutex queue_mutex_;
  std::vector<Pending*> queue_;

  // Held by whoever talks to the database, and needed to take cloud_mutex_. So a stream of readers
  // cannot starve a writer, and no reader sees a change before it is committed.
  std::mutex turn_;
  std::unique_ptr<Database> database_;
  std::optional<std::int64_t> revision_;  // Of cloud_. nullopt if that copy may be wrong.
  std::string outage_;
  std::chrono::steady_clock::time_point retry_at_;
  // Why the last write failed. Empty once one has succeeded.
  std::string write_failure_;
  std::chrono::steady_clock::time_point probe_at_;

  std::shared_mutex cloud_mutex_;
  Cloud cloud_;
};

}  // namespace berth::placement
