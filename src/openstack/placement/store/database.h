#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>

#include "openstack/placement/store/database_url.h"

namespace berth::placement {

// One SQL connection, for one thread at a time. Every value travels as text, and NULL reads as
// empty. Anything that fails throws ServerError, after which the connection must be dropped.
class Database {
 public:
  using Arguments = std::initializer_list<std::string_view>;
  using RowVisitor = std::function<void(std::span<const std::string>)>;

  explicit Database(const DatabaseUrl& url);
  ~Database();

  Dialect dialect() const { return dialect_; }

  // Throws if a SQLite file has been moved or deleted, which SQLite itself does not notice. Not to
  // be called within a transaction.
  void expect_in_place();

  // A statement is prepared once. Its arguments are written :a, :b and so on, each once.
  void execute(const std::string& sql, Arguments arguments = {});
  void query(const std::string& sql, Arguments arguments, std::size_t columns,
             const RowVisitor& visit);
  // The first column of the last row; empty if there is no row.
  std::string value(const std::string& sql);

 private:
  struct Session;

  Dialect dialect_;
  std::string shown_;
  std::unique_ptr<Session> session_;
};

}  // namespace berth::placement
