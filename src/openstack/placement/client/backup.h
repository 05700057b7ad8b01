#pragma once

#include <string>

#include "openstack/placement/cloud/records.h"

// All that a service holds, as a file.
namespace berth::placement {

// Throws InputError if the records do not fit together, or if the API would refuse one of them.
void check_records(const Change& records);

// Returns once the file is on disk, and reads back the same. It never replaces a file. Throws
// InputError.
void save_backup(const Change& records, const std::string& path);

// Throws InputError unless the file is whole, and its records pass check_records().
Change load_backup(const std::string& path);

}  // namespace berth::placement
