#include "openstack/placement/store/database_url.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "http/url.h"
#include "openstack/common/words.h"
#include "openstack/placement/store/mysql_options.h"

namespace berth::placement {
namespace {

using openstack::cut_after;

DatabaseUrl sqlite_url(std::string_view rest) {
  if (!rest.starts_with('/') || rest.size() == 1 || rest.find_first_of("\"?") != rest.npos) {
    throw InputError("expected sqlite:///RELATIVE/FILE or sqlite:////ABSOLUTE/FILE");
  }
  return {Dialect::kSqlite, std::string(rest.substr(1))};
}

DatabaseUrl server_url(Dialect dialect, std::string_view scheme, std::string_view rest) {
  std::string_view user;
  if (const std::size_t at = rest.rfind('@'); at != rest.npos) {
    user = rest.substr(0, at);
    rest.remove_prefix(at + 1);
  }
  const std::string_view password = cut_after(user, user.find(':'));
  const std::string_view options = cut_after(rest, rest.find('?'));
  const std::string shown = fmt::format("{}://{}", scheme, rest);
  const std::string_view database = cut_after(rest, rest.find('/'));
  const std::string_view port = rest.ends_with(']') ? "" : cut_after(rest, rest.rfind(':'));
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  const std::string expected =
      fmt::format("expected {}://USER:PASSWORD@HOST:PORT/DATABASE", scheme);
  if (!port.empty() && !parse_integer(port)) throw InputError(expected);

  DatabaseUrl url{dialect,
                  shown,
                  {{"connect_timeout", "5"},
                   {"user", http::percent_decode(user)},
                   {"password", http::percent_decode(password)},
                   {"host", http::percent_decode(rest)},
                   {"port", std::string(port)},
                   {"dbname", http::percent_decode(database)}}};
  std::erase_if(url.settings, [](const auto& setting) { return setting.second.empty(); });
  DatabaseUrl::Settings given;
  for (const auto& [name, value] : http::parse_query(options)) {
    // These set up Python's side of the connection.
    if (name == "charset" || name == "plugin" || name == "binary_prefix" || name == "use_unicode") {
      continue;
    }
    if (!value.empty()) given[name] = value;
  }
  if (dialect == Dialect::kMysql) {
    add_mysql_options(url, given);
  } else {
    for (const auto& [name, value] : given) url.settings[name] = value;
    // The time limits turn a server that has fallen silent into an error.
    url.settings.insert({{"client_encoding", "UTF8"},
                         {"application_name", "berth"},
                         {"tcp_user_timeout", "15000"},
                         {"keepalives_idle", "5"},
                         {"keepalives_interval", "5"}});
  }
  if (!url.settings.contains("dbname")) throw InputError(expected);
  return url;
}

}  // namespace

DatabaseUrl parse_database_url(std::string_view url) {
  const std::size_t mark = url.find("://");
  if (mark != url.npos) {
    const std::string_view scheme = url.substr(0, url.find_first_of("+:"));
    const std::string_view rest = url.substr(mark + 3);
    if (scheme == "sqlite") return sqlite_url(rest);
    if (scheme == "postgresql" || scheme == "postgres") {
      return server_url(Dialect::kPostgres, scheme, rest);
    }
    if (scheme == "mysql" || scheme == "mariadb") return server_url(Dialect::kMysql, scheme, rest);
  }
  throw InputError("a database URL starts with sqlite:///, postgresql:// or mysql+pymysql://");
}

}  // namespace berth::placement
