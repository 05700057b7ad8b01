#pragma once

#include <functional>
#include <string>

#include "cli/command.h"
#include "document/table.h"
#include "document/writer.h"

// What the OpenStack commands share.
namespace berth::cli {

Option format_option(std::string& format);

// Prints an answer to standard output: as data for `json` and `yaml`, and otherwise as a page.
void print_as(const std::string& format, const std::function<void(Writer&)>& write,
              const std::function<void(Page&)>& show);

}  // namespace berth::cli
