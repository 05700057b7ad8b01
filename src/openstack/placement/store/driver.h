#pragma once

#include <memory>

#include "openstack/placement/store/database.h"

namespace berth::placement {

// What Database needs of a client library.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual void query(const std::string& sql, Database::Arguments arguments, std::size_t columns,
                     const Database::RowVisitor& visit) = 0;
};

// With the driver for the URL's dialect.
std::unique_ptr<Driver> connect(const DatabaseUrl& url);

// For SQLite and PostgreSQL.
std::unique_ptr<Driver> connect_with_soci(const DatabaseUrl& url);
std::unique_ptr<Driver> connect_to_mariadb(const DatabaseUrl& url);

}  // namespace berth::placement
