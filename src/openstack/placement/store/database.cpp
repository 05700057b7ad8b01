#include "openstack/placement/store/database.h"

#include <fmt/core.h>
#include <soci/into.h>
#include <soci/session.h>
#include <soci/statement.h>
#include <soci/use.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace berth::placement {
namespace {

// SOCI reads from and writes to the vectors, so they never change size.
struct Prepared {
  Prepared(soci::session& session, const std::string& sql, std::size_t inputs, std::size_t outputs)
      : arguments(inputs), row(outputs), nulls(outputs), statement(session) {
    for (std::string& argument : arguments) statement.exchange(soci::use(argument));
    for (std::size_t i = 0; i < outputs; ++i) statement.exchange(soci::into(row[i], nulls[i]));
    statement.alloc();
    statement.prepare(sql);
    statement.define_and_bind();
  }

  std::vector<std::string> arguments;
  std::vector<std::string> row;
  std::vector<soci::indicator> nulls;
  soci::statement statement;
};

// SOCI's what() would add the statement's arguments.
ServerError failure(const std::string& shown, const soci::soci_error& error) {
  const std::string message = error.get_error_message();
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(message), "\n")) lines.emplace_back(trim(line));
  return ServerError{fmt::format("database {}: {}", shown, join(lines, " "))};
}

std::optional<ino_t> inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status.st_ino) : std::nullopt;
}

}  // namespace

struct Database::Session {
  Session(const std::string& driver, const std::string& connection) : sql(driver, connection) {}

  soci::session sql;
  std::map<std::string, Prepared> statements;
  std::optional<ino_t> file;
};

Database::Database(const DatabaseUrl& url) : dialect_(url.dialect), shown_(url.shown) {
  constexpr std::array kDrivers{"sqlite3", "postgresql", "mysql"};
  try {
    session_ =
        std::make_unique<Session>(kDrivers[static_cast<std::size_t>(dialect_)], url.connection);
  } catch (const soci::soci_error& error) {
    throw failure(shown_, error);
  }
  if (dialect_ == Dialect::kSqlite) session_->file = inode_of(shown_);
}

Database::~Database() = default;

void Database::expect_in_place() {
  if (!session_->file || session_->file == inode_of(shown_)) return;
  // The log belongs to the file that left, and would damage one that takes its place.
  value("PRAGMA wal_checkpoint(TRUNCATE)");
  throw ServerError(fmt::format("database {}: the file was moved or deleted", shown_));
}

void Database::execute(const std::string& sql, Arguments arguments) {
  query(sql, arguments, 0, {});
}

void Database::query(const std::string& sql, Arguments arguments, std::size_t columns,
                     const RowVisitor& visit) try {
  Prepared& prepared =
      session_->statements.try_emplace(sql, session_->sql, sql, arguments.size(), columns)
          .first->second;
  std::ranges::copy(arguments, prepared.arguments.begin());
  for (bool more = prepared.statement.execute(true); more && columns > 0;
       more = prepared.statement.fetch()) {
    for (std::size_t i = 0; i < columns; ++i) {
      if (prepared.nulls[i] == soci::i_null) prepared.row[i].clear();
    }
    visit(prepared.row);
  }
} catch (const soci::soci_error& error) {
  throw failure(shown_, error);
}

std::string Database::value(const std::string& sql) {
  std::string found;
  query(sql, {}, 1, [&](std::span<const std::string> row) { found = row[0]; });
  return found;
}

}  // namespace berth::placement
