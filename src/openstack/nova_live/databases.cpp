#include "openstack/nova_live/databases.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/timestamp.h"
#include "openstack/common/uuid.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

using openstack::cut_after;

std::string with_parameters(std::string url, const std::string& parameters) {
  if (parameters.empty()) return url;
  const bool has_some = split(url, "@").back().find('?') != std::string::npos;
  return url.append(has_some ? "&" : "?").append(parameters);
}

placement::DatabaseUrl parse_nova_url(const std::string& text) {
  placement::DatabaseUrl url = placement::parse_database_url(text);
  if (url.dialect != placement::Dialect::kMysql) {
    throw InputError("berth reads Nova's databases only from MariaDB and MySQL");
  }
  return url;
}

// Empty if it is not set.
std::string checked_connection(const openstack::ConfigSection& section) {
  std::string url = section.text("connection").value_or("");
  try {
    if (!url.empty()) parse_nova_url(url);
  } catch (const InputError& error) {
    section.fail("connection", error.what());
  }
  return url;
}

}  // namespace

Link::Link(const std::string& url) : url_(parse_nova_url(url)) {}

void Link::query(const std::string& sql, placement::Database::Arguments arguments,
                 std::size_t columns, const placement::Database::RowVisitor& visit) {
  constexpr int kRestPerWait = 4;
  constexpr std::chrono::steady_clock::duration kLongestRest = std::chrono::seconds(15);
  const auto start = std::chrono::steady_clock::now();
  if (start < retry_at_) throw ServerError(failure_);
  // A connection that has lain idle may have died long ago.
  for (bool is_fresh = !database_;; is_fresh = true) {
    try {
      if (!database_) database_.emplace(url_).execute("SET autocommit = 1");
      database_->query(sql, arguments, columns, visit);
      return;
    } catch (const ServerError& error) {
      database_.reset();
      if (!is_fresh) continue;
      const auto now = std::chrono::steady_clock::now();
      failure_ = error.what();
      retry_at_ = now + std::min((now - start) * kRestPerWait, kLongestRest);
      throw;
    }
  }
}

std::optional<std::vector<std::string>> Link::first_row(const std::string& sql,
                                                        placement::Database::Arguments arguments,
                                                        std::size_t columns) {
  std::optional<std::vector<std::string>> first;
  query(sql + " LIMIT 1", arguments, columns,
        [&](Row row) { first.emplace(row.begin(), row.end()); });
  return first;
}

DatabaseUrls::DatabaseUrls(const openstack::ConfigFile& nova_conf)
    : api(checked_connection(nova_conf["api_database"])),
      own(checked_connection(nova_conf["database"])),
      cell_parameters(nova_conf["database"].text("connection_parameters").value_or("")) {
  if (api.empty()) throw InputError("[api_database] connection is not set");
  api = with_parameters(api, nova_conf["api_database"].text("connection_parameters").value_or(""));
}

std::string DatabaseUrls::of_cell(const std::string& mapped) const {
  std::string_view scheme = own;
  std::string_view host = cut_after(scheme, scheme.find("://"), 3);
  std::string_view user;
  if (const std::size_t at = host.rfind('@'); at != host.npos) {
    user = host;
    host = cut_after(user, at);
  }
  const std::string_view password = cut_after(user, user.find(':'));
  const std::string_view fragment = cut_after(host, host.find('#'));
  const std::string_view query = cut_after(host, host.find('?'));
  const std::string_view path = cut_after(host, host.find('/'));
  const std::string_view port = cut_after(host, host.ends_with(']') ? host.npos : host.rfind(':'));
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const std::map<std::string, std::string> parts{
      {"{scheme}", std::string(scheme)},     {"{username}", std::string(user)},
      {"{password}", std::string(password)}, {"{hostname}", std::string(host)},
      {"{port}", std::string(port)},         {"{path}", std::string(path)},
      {"{query}", std::string(query)},       {"{fragment}", std::string(fragment)}};
  return with_parameters(own.empty() ? mapped : absl::StrReplaceAll(mapped, parts),
                         cell_parameters);
}

void Databases::find_cells() {
  std::set<std::string> listed;
  api_.query("SELECT uuid, COALESCE(name, uuid), disabled, database_connection FROM cell_mappings",
             {}, 4, [&](Row row) {
               listed.insert(row[0]);
               Cell& cell = cells_[row[0]];
               cell.name = row[1];
               cell.disabled = row[2] == "1";
               if (std::exchange(cell.mapped_url, row[3]) != row[3]) cell.link.reset();
             });
  std::erase_if(cells_, [&](const auto& cell) { return !listed.contains(cell.first); });
}

Link& Databases::cell(const std::string& uuid) {
  if (!cells_.contains(uuid)) find_cells();
  const auto found = cells_.find(uuid);
  if (found == cells_.end()) throw ServerError(fmt::format("cell {} has no mapping", uuid));
  Cell& cell = found->second;
  try {
    if (!cell.link) cell.link.emplace(urls_.of_cell(cell.mapped_url));
  } catch (const InputError& error) {
    throw ServerError(fmt::format("the mapping of cell {}: {}", cell.name, error.what()));
  }
  return *cell.link;
}

std::string sql_uuids(const std::set<std::string>& texts) {
  std::string list = "NULL";
  for (const std::string& text : texts) {
    if (const auto uuid = openstack::Uuid::parse(text)) list += fmt::format(",'{}'", uuid->str());
  }
  return list;
}

std::string sql_time(std::chrono::system_clock::time_point time) {
  const std::string text = to_string(Timestamp{std::chrono::system_clock::to_time_t(time)});
  return absl::StrReplaceAll(text, {{"T", " "}, {"Z", ""}});
}

}  // namespace berth::nova
