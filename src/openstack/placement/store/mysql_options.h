#pragma once

#include "openstack/placement/store/database_url.h"

namespace berth::placement {

// Takes the options of a URL as PyMySQL does, with the option file that they name. Throws
// InputError for one that is not known.
void add_mysql_options(DatabaseUrl& url, const DatabaseUrl::Settings& options);

}  // namespace berth::placement
