#include "cli/placement_output.h"

#include "cli/terminal.h"

namespace berth::cli {

Option format_option(std::string& format) {
  return {"-o,--output", &format, "The form of the answer", "", {"table", "wide", "json", "yaml"}};
}

void print_as(const std::string& format, const std::function<void(Writer&)>& write,
              const std::function<void(Page&)>& show) {
  if (format == "json" || format == "yaml") {
    Writer out(format == "json" ? Writer::Syntax::kJson : Writer::Syntax::kYaml, stdout);
    write(out);
    out.finish();
    return;
  }
  Page page(wants_colour());
  show(page);
  write_all(stdout, page.text());
}

}  // namespace berth::cli
