// Takes the place of the store's drivers.cpp. The clients of PostgreSQL and MariaDB load modules to
// log in, which a static program cannot do.

#include <fmt/core.h>

#include "base/error.h"
#include "openstack/placement/store/driver.h"

extern "C" void register_factory_sqlite3();

namespace berth::placement {

void expect_client(const DatabaseUrl& url) {
  if (url.dialect == Dialect::kSqlite) return;
  throw InputError(fmt::format(
      "database {}: this build of berth has no client for {}, only for SQLite. Install the Debian "
      "package, or build from source: see docs/install.md",
      url.shown, url.dialect == Dialect::kPostgres ? "PostgreSQL" : "MariaDB and MySQL"));
}

std::unique_ptr<Driver> connect(const DatabaseUrl& url) {
  expect_client(url);
  register_factory_sqlite3();
  return connect_with_soci(url);
}

}  // namespace berth::placement
