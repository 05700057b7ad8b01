#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "openstack/placement/store/database_url.h"

namespace berth::placement {

class Driver;

// The transaction lost to another, as happens where several nodes take writes, and was not
// committed. The connection is still good.
class Conflict : public ServerError {
 public:
  using ServerError::ServerError;
};

// One SQL connection, for one thread at a time. Every value travels as text, and NULL reads as
// empty. Anything that fails throws ServerError, after which the connection must be dropped,
// unless that is a Conflict.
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
  // Only of SQLite's can it be known.
  bool is_on_full_disk() const;

  // A statement's arguments are written :a, :b and so on, each once and in that order.
  void execute(const std::string& sql, Arguments arguments = {});
  void query(const std::string& sql, Arguments arguments, std::size_t columns,
             const RowVisitor& visit);
  // The first column of the last row; empty if there is no row.
  std::string value(const std::string& sql);

 private:
  Dialect dialect_;
  std::string shown_;
  std::unique_ptr<Driver> driver_;
  std::optional<std::uint64_t> inode_;  // Of a SQLite file.
};

}  // namespace berth::placement
