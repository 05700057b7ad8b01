#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "document/table.h"
#include "document/writer.h"
#include "openstack/placement/client/client.h"

namespace berth::placement {

struct Finding {
  enum class Kind : std::uint8_t { kOverCapacity, kLeakedAllocation };

  Kind kind;
  std::string object;
  std::string message;
  std::string advice;
  Resources amounts;  // The excess, or all that the leak holds.
};

struct Audit {
  std::size_t providers = 0;
  std::size_t consumers = 0;
  bool looked_for_leaks = false;
  std::vector<Finding> findings;
};

// Every UUID in the files, whatever their form: JSON, CSV, a table, or one a line.
std::set<Uuid> read_live_consumers(const std::vector<std::string>& paths);

// Only reads. Without the live consumers, it does not look for leaks.
Audit audit(Client& client, const std::optional<std::set<Uuid>>& live);

void write_audit(Writer& out, const Audit& audit);
void show_audit(Page& page, const Audit& audit);

}  // namespace berth::placement
