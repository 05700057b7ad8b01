#include "openstack/placement/store/database.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "openstack/placement/store/driver.h"

namespace berth::placement {
namespace {

std::optional<std::uint64_t> inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status.st_ino) : std::nullopt;
}

}  // namespace

Database::Database(const DatabaseUrl& url)
    : dialect_(url.dialect), shown_(url.shown), driver_(connect(url)) {
  if (dialect_ == Dialect::kSqlite) inode_ = inode_of(shown_);
}

Database::~Database() = default;

void Database::expect_in_place() {
  if (!inode_ || inode_ == inode_of(shown_)) return;
  // The log belongs to the file that left, and would damage one that takes its place.
  value("PRAGMA wal_checkpoint(TRUNCATE)");
  throw ServerError(fmt::format("database {}: the file was moved or deleted", shown_));
}

bool Database::is_on_full_disk() const {
  std::error_code unknown;
  return inode_ && std::filesystem::space(shown_, unknown).available == 0;
}

void Database::execute(const std::string& sql, Arguments arguments) {
  query(sql, arguments, 0, {});
}

void Database::query(const std::string& sql, Arguments arguments, std::size_t columns,
                     const RowVisitor& visit) {
  driver_->query(sql, arguments, columns, visit);
}

std::string Database::value(const std::string& sql) {
  std::string found;
  query(sql, {}, 1, [&](std::span<const std::string> row) { found = row[0]; });
  return found;
}

}  // namespace berth::placement
