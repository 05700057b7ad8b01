#pragma once

#include <cstdint>
#include <memory>

#include "openstack/placement/store/database.h"

namespace berth::placement {

// It covers the tables and the form of the records in them.
inline constexpr std::int64_t kSchemaVersion = 1;

// Connects, and creates the tables or migrates them forward. Throws InputError, having written
// nothing, if the database is a newer berth's or the real Placement's.
std::unique_ptr<Database> open_database(const DatabaseUrl& url);

// Connects to a database that has been open before. If it is empty now, it is lost or being
// restored, and to begin it anew would offer all that is in use. Throws ServerError then.
std::unique_ptr<Database> reopen_database(const DatabaseUrl& url);

}  // namespace berth::placement
