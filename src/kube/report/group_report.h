#pragma once

#include "kube/analysis/group_account.h"
#include "kube/report/report.h"

namespace berth::kube {

// For `schedule`. The page gets nothing if there are none.
void write_groups(Writer& writer, std::span<const GroupFate> groups);
void show_groups(Page& page, std::span<const GroupFate> groups, bool wide);

// For `explain`.
void write_group(Writer& writer, const GroupAccount& account);
void show_group(Page& page, const GroupAccount& account, bool wide);

}  // namespace berth::kube
