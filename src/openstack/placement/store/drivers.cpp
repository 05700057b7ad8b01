#include "openstack/placement/store/driver.h"

namespace berth::placement {

void expect_client(const DatabaseUrl& /*url*/) {}

std::unique_ptr<Driver> connect(const DatabaseUrl& url) {
  return url.dialect == Dialect::kMysql ? connect_to_mariadb(url) : connect_with_soci(url);
}

}  // namespace berth::placement
