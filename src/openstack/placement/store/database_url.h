#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::placement {

enum class Dialect : std::uint8_t { kSqlite, kPostgres, kMysql };

struct DatabaseUrl {
  Dialect dialect;
  std::string connection;  // For the driver. It holds the password.
  std::string shown;       // For messages. For SQLite it is the file's name.
};

// A URL as placement.conf has it. Throws InputError, which never quotes the password.
DatabaseUrl parse_database_url(std::string_view url);

}  // namespace berth::placement
