#pragma once

#include <functional>
#include <string>

#include "cli/command.h"
#include "document/table.h"
#include "document/writer.h"

namespace berth::cli {

// The flag -o. Only an answer that is one table has a `csv` form.
Option format_option(std::string& format, bool has_csv = false);

// Prints an answer to standard output: as data for `json` and `yaml`, as a table for `csv`, and
// otherwise as a page.
void print_as(const std::string& format, const std::function<void(Writer&)>& write,
              const std::function<void(Page&)>& show, const std::function<Table()>& tabulate = {});

}  // namespace berth::cli
