#include <fmt/core.h>
#include <soci/into.h>
#include <soci/session.h>
#include <soci/statement.h>
#include <soci/use.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.h"
#include "openstack/placement/store/driver.h"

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

// libpq takes key='value', with backslashes.
std::string connection_text(const DatabaseUrl& url) {
  if (url.dialect == Dialect::kSqlite) return fmt::format("db=\"{}\" timeout=10", url.shown);
  std::string text;
  for (const auto& [key, value] : url.settings) {
    text += (text.empty() ? "" : " ") + key + "='";
    for (const char c : value) text.append(c == '\'' || c == '\\' ? 1 : 0, '\\') += c;
    text += '\'';
  }
  return text;
}

class SociDriver : public Driver {
 public:
  explicit SociDriver(const DatabaseUrl& url)
      : shown_(url.shown),
        session_(url.dialect == Dialect::kSqlite ? "sqlite3" : "postgresql", connection_text(url)) {
  }

  void query(const std::string& sql, Database::Arguments arguments, std::size_t columns,
             const Database::RowVisitor& visit) override try {
    Prepared& prepared =
        statements_.try_emplace(sql, session_, sql, arguments.size(), columns).first->second;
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

 private:
  std::string shown_;
  soci::session session_;
  std::map<std::string, Prepared> statements_;
};

}  // namespace

std::unique_ptr<Driver> connect_with_soci(const DatabaseUrl& url) try {
  return std::make_unique<SociDriver>(url);
} catch (const soci::soci_error& error) {
  throw failure(url.shown, error);
}

}  // namespace berth::placement
