#include "openstack/placement/store/schema.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace berth::placement {
namespace {

// berth_state has one row. Every write locks it and raises its revision, and stamps the records
// that it touches with that revision, so they serve as the log that replicas follow. A record that
// is gone stays for a time with an empty body; the horizon is the newest revision that may have
// lost such a record.
void create_tables(Database& database) {
  const bool mysql = database.dialect() == Dialect::kMysql;
  const char* const engine = mysql ? " ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin" : "";
  database.execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS berth_records (kind VARCHAR(16) NOT NULL, "
      "name VARCHAR(255) NOT NULL, revision BIGINT NOT NULL, body {} NOT NULL, "
      "PRIMARY KEY (kind, name){}){}",
      mysql ? "LONGTEXT" : "TEXT", mysql ? ", INDEX berth_log (revision)" : "", engine));
  if (!mysql) database.execute("CREATE INDEX berth_log ON berth_records (revision)");
  database.execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS berth_state (id INTEGER PRIMARY KEY, "
      "schema_version BIGINT NOT NULL, revision BIGINT NOT NULL, horizon BIGINT NOT NULL){}",
      engine));
  database.execute("INSERT INTO berth_state VALUES (1, 1, 0, 0)");
}

// Entry N takes version N to N + 1, and says so in berth_state. A released entry never changes.
// MariaDB commits each change to a table at once, so an entry must be able to run again.
constexpr std::array<void (*)(Database&), kSchemaVersion> kMigrations{create_tables};

std::int64_t checked_version(Database& database, const std::string& shown) {
  constexpr std::array kListTables{
      "SELECT name FROM sqlite_master",
      "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()",
      "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"};
  std::set<std::string> tables;
  database.query(kListTables[static_cast<std::size_t>(database.dialect())], {}, 1,
                 [&](std::span<const std::string> row) { tables.insert(row[0]); });
  if (tables.contains("resource_providers")) {
    throw InputError(fmt::format(
        "database {} holds the tables of OpenStack Placement, and was left as it is. Give berth a "
        "database of its own, and move the data with `berth placement copy`",
        shown));
  }
  if (!tables.contains("berth_state")) return 0;
  const std::int64_t version =
      parse_integer(database.value("SELECT schema_version FROM berth_state")).value_or(0);
  if (version < 0 || version > kSchemaVersion) {
    throw InputError(fmt::format(
        "database {} has schema version {}, and this berth knows only up to {}. It was left as it "
        "is: use a newer berth",
        shown, version, kSchemaVersion));
  }
  return version;
}

// A node of Galera answers from what it has applied so far, unless it is told to catch up first.
void wait_for_other_nodes(Database& database) {
  if (database.dialect() != Dialect::kMysql) return;
  if (database.value("SHOW VARIABLES LIKE 'wsrep\\_sync\\_wait'").empty()) return;
  database.execute("SET SESSION wsrep_sync_wait = @@wsrep_sync_wait | 1");
}

std::unique_ptr<Database> connect_database(const DatabaseUrl& url) {
  auto database = std::make_unique<Database>(url);
  wait_for_other_nodes(*database);
  return database;
}

// A commit must be on disk, and a replica that hangs must not hold the lock for ever.
void configure_session(Database& database) {
  switch (database.dialect()) {
    case Dialect::kSqlite:
      database.value("PRAGMA journal_mode = WAL");
      database.execute("PRAGMA synchronous = FULL");
      break;
    case Dialect::kPostgres:
      database.value(
          "SELECT set_config('synchronous_commit', 'on', false) "
          "WHERE current_setting('synchronous_commit') = 'off'");
      database.execute("SET default_transaction_isolation = 'read committed'");
      database.execute("SET lock_timeout = '10s'");
      database.execute("SET idle_in_transaction_session_timeout = '8s'");
      // A prepared plan cannot know that few records are newer than a revision.
      database.execute("SET enable_seqscan = off");
      database.execute("SET jit = off");
      break;
    case Dialect::kMysql:
      database.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
      database.execute(
          "SET SESSION autocommit = 1, innodb_lock_wait_timeout = 10 "
          "/*M! , idle_transaction_timeout = 8 */");
      break;
  }
}

// Replicas may start together: one migrates, and the others then find nothing to do.
void migrate(Database& database, const std::string& shown) {
  const Dialect dialect = database.dialect();
  database.execute(dialect == Dialect::kSqlite ? "BEGIN IMMEDIATE" : "BEGIN");
  if (dialect == Dialect::kPostgres) database.value("SELECT pg_advisory_xact_lock(8778)");
  if (dialect == Dialect::kMysql && database.value("SELECT GET_LOCK('berth_schema', 10)") != "1") {
    throw ServerError(fmt::format("database {}: another berth is still migrating it", shown));
  }
  for (std::int64_t from = checked_version(database, shown); from < kSchemaVersion; ++from) {
    kMigrations[static_cast<std::size_t>(from)](database);
  }
  database.execute("COMMIT");
  if (dialect == Dialect::kMysql) database.value("SELECT RELEASE_LOCK('berth_schema')");
}

std::unique_ptr<Database> open_and_migrate(const DatabaseUrl& url) {
  auto database = connect_database(url);
  const std::int64_t version = checked_version(*database, url.shown);
  configure_session(*database);
  if (version < kSchemaVersion) migrate(*database, url.shown);
  return database;
}

}  // namespace

std::unique_ptr<Database> open_database(const DatabaseUrl& url) {
  try {
    return open_and_migrate(url);
  } catch (const Conflict&) {
    // Galera's nodes do not share the lock, and a replica on another one has done the work.
    return open_and_migrate(url);
  } catch (const ServerError&) {
    if (url.dialect != Dialect::kSqlite) throw;
  }
  // While one replica switches a new file to WAL, SQLite fails another's switch without waiting.
  // A transaction does wait, and the switch has been made by the time it begins.
  Database(url).execute("BEGIN IMMEDIATE");
  return open_and_migrate(url);
}

std::unique_ptr<Database> reopen_database(const DatabaseUrl& url) {
  if (url.dialect != Dialect::kSqlite || std::filesystem::exists(url.shown)) {
    auto database = connect_database(url);
    if (checked_version(*database, url.shown) == kSchemaVersion) {
      configure_session(*database);
      return database;
    }
  }
  throw ServerError(fmt::format(
      "database {} no longer has berth's tables. Restore it, or restart berth to begin anew",
      url.shown));
}

}  // namespace berth::placement
