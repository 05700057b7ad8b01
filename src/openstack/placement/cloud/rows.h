#pragma once

#include <functional>
#include <string_view>

#include "document/value.h"
#include "openstack/placement/cloud/records.h"

// Records as the rows of berth_records, and of a backup. What is written here must stay readable: a
// new form needs a new version of both.
namespace berth::placement {

struct StoredRow {
  std::string_view kind;
  std::string_view name;
  std::string_view body;  // JSON, or empty for a record that is gone.
};

void for_each_row(const Change& change, const std::function<void(const StoredRow&)>& visit);

// Throws ServerError for a row that berth cannot have written.
void add_row(Change& change, const StoredRow& row, JsonParser& parser);

}  // namespace berth::placement
