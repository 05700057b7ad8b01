#include "openstack/placement/store/store.h"

#include <fmt/core.h>

#include <random>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "openstack/placement/cloud/rows.h"
#include "openstack/placement/store/schema.h"

namespace berth::placement {
namespace {

using Clock = std::chrono::steady_clock;

// After a failed connection, those who waited are refused at once rather than each waiting again.
constexpr auto kRetryInterval = std::chrono::milliseconds(250);

constexpr auto kProbeInterval = std::chrono::seconds(1);
// As long as a write waits for the database's lock.
constexpr auto kConflictPatience = std::chrono::seconds(10);

const std::string& upsert(Dialect dialect) {
  static const std::string insert =
      "INSERT INTO berth_records (kind, name, revision, body) VALUES (:a, :b, :c, :d) ";
  static const std::string standard =
      insert +
      "ON CONFLICT (kind, name) DO UPDATE SET revision = excluded.revision, body = excluded.body";
  static const std::string mysql =
      insert + "ON DUPLICATE KEY UPDATE revision = VALUES(revision), body = VALUES(body)";
  return dialect == Dialect::kMysql ? mysql : standard;
}

}  // namespace

Store::Store(std::string_view url, std::int64_t history)
    : url_(parse_database_url(url)), history_(history), database_(open_database(url_)) {
  if (url_.dialect == Dialect::kSqlite && url_.shown == ":memory:") {
    log(LogLevel::kWarning, "the database is in memory: all it holds is lost when berth stops");
  }
  catch_up();
}

// The copy in memory is dropped: it may hold a change that was not committed, and the database may
// come back from a backup.
void Store::disconnect(const std::exception& cause) {
  if (outage_.empty()) log(LogLevel::kError, cause.what());
  outage_ = cause.what();
  database_.reset();
  revision_.reset();
}

// A connection that died while idle shows only when it is used, so it gets one more try.
void Store::with_connection(const std::function<void()>& repeatable) {
  if (database_) {
    try {
      database_->expect_in_place();
      return repeatable();
    } catch (const Conflict&) {
      throw;
    } catch (const std::exception& error) {
      disconnect(error);
    }
  }
  if (Clock::now() < retry_at_) throw ServerError(outage_);
  try {
    database_ = reopen_database(url_);
    repeatable();
  } catch (const Conflict&) {
    throw;
  } catch (const std::exception& error) {
    disconnect(error);
    retry_at_ = Clock::now() + kRetryInterval;
    throw ServerError(outage_);
  }
  log(LogLevel::kInfo, fmt::format("database {} is back", url_.shown));
  outage_.clear();
}

bool Store::is_behind(bool lock) {
  // SQLite has no row locks: its transaction has locked the whole file.
  const bool lock_row = lock && url_.dialect != Dialect::kSqlite;
  const std::string newest = database_->value(
      fmt::format("SELECT revision FROM berth_state WHERE id = 1 AND schema_version = {}{}",
                  kSchemaVersion, lock_row ? " FOR UPDATE" : ""));
  if (newest.empty()) {
    throw ServerError(fmt::format("database {}: its schema has changed", url_.shown));
  }
  return parse_integer(newest) != revision_;
}

// One statement, so that every database answers from one moment.
void Store::catch_up() {
  Change change;
  JsonParser parser;
  std::int64_t newest = 0;
  std::int64_t horizon = 0;
  database_->query(
      "SELECT s.revision, s.horizon, r.kind, r.name, r.body FROM berth_state s "
      "LEFT JOIN berth_records r ON r.revision > :a WHERE s.id = 1",
      {std::to_string(revision_.value_or(0))}, 5, [&](std::span<const std::string> row) {
        newest = parse_integer(row[0]).value();
        horizon = parse_integer(row[1]).value();
        if (!row[2].empty()) add_row(change, {row[2], row[3], row[4]}, parser);
      });
  if (revision_ && (*revision_ < horizon || *revision_ > newest)) {
    revision_.reset();
    return catch_up();
  }
  if (!revision_) cloud_ = Cloud();
  cloud_.apply(change);
  revision_ = newest;
}

void Store::refresh() {
  with_connection([this] {
    if (!is_behind(false)) return;
    const std::lock_guard alone(cloud_mutex_);
    catch_up();
  });
}

void Store::read(const std::function<void(const Cloud&)>& look) {
  std::unique_lock turn(turn_);
  refresh();
  const std::shared_lock reading(cloud_mutex_);
  turn.unlock();
  look(cloud_);
}

std::shared_ptr<const Cloud> Store::snapshot() {
  const std::lock_guard turn(turn_);
  refresh();
  return cloud_.snapshot();
}

// A load balancer sends no more writes to a replica that is unwell, so it must find out by itself
// when it is well again.
void Store::check_health() {
  const std::lock_guard turn(turn_);
  if (!write_failure_.empty() && Clock::now() < probe_at_) throw ServerError(write_failure_);
  refresh();
  if (database_->is_on_full_disk()) {
    throw ServerError(fmt::format("database {}: the disk is full", url_.shown));
  }
  if (write_failure_.empty()) return;
  try {
    try_writing();
    write_failure_.clear();
  } catch (const ServerError& error) {
    disconnect(error);
    probe_at_ = Clock::now() + kProbeInterval;
    throw;
  }
}

// A row larger than a claim's, which cannot be compressed away. Nobody reads those of revision 0.
void Store::try_writing() {
  constexpr std::size_t kProbeBytes = std::size_t{64} << 10;
  std::minstd_rand random(std::random_device{}());
  std::string padding(kProbeBytes, ' ');
  for (char& c : padding) c = static_cast<char>('a' + (random() % 26));
  database_->execute(upsert(url_.dialect), {"probe", "", "0", padding});
  database_->execute("DELETE FROM berth_records WHERE kind = 'probe'");
}

// Whoever gets the turn commits for all who wait, so that they share one flush to disk.
void Store::write(const Edit& edit) {
  Pending mine{edit};
  {
    const std::lock_guard lock(queue_mutex_);
    queue_.push_back(&mine);
  }
  const std::lock_guard turn(turn_);
  if (!mine.done) {
    // Before the database's lock, so that other replicas never wait for our readers.
    const std::lock_guard alone(cloud_mutex_);
    std::unique_lock lock(queue_mutex_);
    const std::vector<Pending*> batch = std::exchange(queue_, {});
    lock.unlock();
    for (Pending* pending : batch) pending->done = true;
    try {
      commit(batch);
    } catch (const std::exception& error) {
      disconnect(error);
      write_failure_ = outage_;
      // A refusal is replaced too: its cause may have been a change that is now lost.
      for (Pending* lost : batch) lost->failure = std::make_exception_ptr(ServerError(outage_));
    }
  }
  if (mine.failure) std::rethrow_exception(mine.failure);
}

// The pause is random, so that two replicas do not meet again.
void Store::commit(const std::vector<Pending*>& batch) {
  constexpr int kLongestPauseMicroseconds = 4000;
  const Clock::time_point deadline = Clock::now() + kConflictPatience;
  for (;;) {
    try {
      return try_commit(batch);
    } catch (const Conflict&) {
      if (Clock::now() > deadline) throw;
    }
    if (database_) database_->execute("ROLLBACK");
    std::this_thread::sleep_for(
        std::chrono::microseconds(std::random_device{}() % kLongestPauseMicroseconds));
  }
}

// After a Conflict, the copy is as the database last had it.
void Store::try_commit(const std::vector<Pending*>& batch) {
  with_connection([this] {
    // Reading everything takes long, and is done before others have to wait for it.
    if (!revision_) catch_up();
    database_->execute(url_.dialect == Dialect::kSqlite ? "BEGIN IMMEDIATE" : "BEGIN");
    if (is_behind(true)) catch_up();
  });
  Change all;
  Change undo;
  for (Pending* pending : batch) {
    Change change;
    try {
      pending->failure = nullptr;
      change = pending->edit(cloud_);
    } catch (...) {
      pending->failure = std::current_exception();
    }
    if (url_.dialect == Dialect::kMysql) {
      Change earlier = std::exchange(undo, cloud_.undoing(change));
      undo.absorb(std::move(earlier));
    }
    cloud_.apply(change);
    all.absorb(std::move(change));
  }
  if (all.empty()) return database_->execute("ROLLBACK");
  try {
    save(all, *revision_ + 1);
    database_->execute("COMMIT");
  } catch (const Conflict&) {
    cloud_.apply(undo);
    throw;
  }
  ++*revision_;
  write_failure_.clear();
}

void Store::save(const Change& change, std::int64_t next) {
  const std::string revision = std::to_string(next);
  for_each_row(change, [&](const StoredRow& row) {
    database_->execute(upsert(url_.dialect), {row.kind, row.name, revision, row.body});
  });
  database_->execute("UPDATE berth_state SET revision = :a WHERE id = 1", {revision});
  if (next % history_ == 0) {
    const std::string horizon = std::to_string(next - history_);
    database_->execute("DELETE FROM berth_records WHERE revision <= :a AND body = ''", {horizon});
    database_->execute("UPDATE berth_state SET horizon = :a WHERE id = 1", {horizon});
  }
}

}  // namespace berth::placement
