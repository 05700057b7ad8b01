#pragma once

#include <cstdint>

#include "openstack/placement/store/database.h"

namespace berth::placement {

// It covers the tables and the form of the records in them.
inline constexpr std::int64_t kSchemaVersion = 1;

// Readies a new connection, and creates the tables or migrates them forward. Throws InputError,
// having written nothing, if the database is a newer berth's or the real Placement's.
void prepare_database(Database& database, const std::string& shown);

}  // namespace berth::placement
