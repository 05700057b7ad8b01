#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "openstack/common/config_file.h"
#include "openstack/common/uuid.h"
#include "openstack/placement/store/database.h"

namespace berth::nova {

using Row = std::span<const std::string>;

// A connection to one of Nova's databases that opens again when it must, for one thread at a time.
// What fails throws ServerError.
class Link {
 public:
  // Throws InputError.
  explicit Link(const std::string& url);

  // The statement may run twice.
  void query(const std::string& sql, placement::Database::Arguments arguments, std::size_t columns,
             const placement::Database::RowVisitor& visit);
  std::optional<std::vector<std::string>> first_row(const std::string& sql,
                                                    placement::Database::Arguments arguments,
                                                    std::size_t columns);
  void execute(const std::string& sql, placement::Database::Arguments arguments = {}) {
    query(sql, arguments, 0, {});
  }

 private:
  placement::DatabaseUrl url_;
  std::optional<placement::Database> database_;
  // A server that is slow to fail is not asked again before `retry_at_`. Queries throw this
  // instead.
  std::string failure_;
  std::chrono::steady_clock::time_point retry_at_;
};

// Where nova.conf says that the databases are. It holds passwords.
struct DatabaseUrls {
  // Throws InputError.
  explicit DatabaseUrls(const openstack::ConfigFile& nova_conf);

  // Of a cell mapping, whose URL may take parts from `own`, as in {username}.
  std::string of_cell(const std::string& mapped) const;

  std::string api;
  std::string own;  // `[database]`, or empty.
  std::string cell_parameters;
};

// The API's database and those of its cells, for one thread at a time.
class Databases {
 public:
  struct Cell {
    std::string name;
    bool disabled = false;
    std::string mapped_url;
    std::optional<Link> link;
  };

  explicit Databases(DatabaseUrls urls) : urls_(std::move(urls)), api_(urls_.api) {}

  Link& api() { return api_; }
  // Reads the mappings again.
  void find_cells();
  // By UUID, cell0 among them.
  const std::map<std::string, Cell>& cells() const { return cells_; }
  Link& cell(const std::string& uuid);

 private:
  const DatabaseUrls urls_;
  Link api_;
  std::map<std::string, Cell> cells_;
};

// It holds the servers that found no host, and has no hosts.
inline constexpr std::string_view kCell0 = "00000000-0000-0000-0000-000000000000";

// For `IN (...)`. What is not a UUID is left out, so nothing needs escaping.
std::string sql_uuids(const std::set<std::string>& texts);
// In UTC, as Nova stores times.
std::string sql_time(std::chrono::system_clock::time_point time);

}  // namespace berth::nova
