#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace berth::placement {

enum class Dialect : std::uint8_t { kSqlite, kPostgres, kMysql };

enum class Tls : std::uint8_t { kOff, kIfOffered, kUnverified, kVerifyChain, kVerifyName };

struct DatabaseUrl {
  using Settings = std::map<std::string, std::string>;

  Dialect dialect;
  std::string shown;  // For messages. For SQLite it is the file's name.
  // For the driver, with the password. None is empty. The parts of the URL have libpq's names.
  Settings settings;
  Tls tls = Tls::kOff;  // Only for MariaDB: libpq has `sslmode`.
};

// A URL as placement.conf has it. Throws InputError, which never quotes the password.
DatabaseUrl parse_database_url(std::string_view url);

// Throws InputError if this build of berth has no client for the database. drivers.cpp defines it.
void expect_client(const DatabaseUrl& url);

}  // namespace berth::placement
