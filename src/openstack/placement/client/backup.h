#pragma once

#include <string>

#include "openstack/placement/cloud/records.h"

// All that a service holds, as a file.
namespace berth::placement {

// Returns once the file is on disk, and reads back the same. It never replaces a file. Throws
// InputError.
void save_backup(const Change& records, const std::string& path);

// Throws InputError unless the file is whole, and its records fit together.
Change load_backup(const std::string& path);

}  // namespace berth::placement
