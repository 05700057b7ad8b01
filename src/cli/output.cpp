#include "cli/output.h"

#include "cli/terminal.h"

namespace berth::cli {

Option format_option(std::string& format, bool has_csv) {
  Option option{
      "-o,--output", &format, "The output format", "FORMAT", {"table", "wide", "json", "yaml"}};
  if (has_csv) option.choices.emplace_back("csv");
  return option;
}

void print_as(const std::string& format, const std::function<void(Writer&)>& write,
              const std::function<void(Page&)>& show, const std::function<Table()>& tabulate) {
  if (format == "csv") return write_all(stdout, tabulate().csv());
  if (format == "json" || format == "yaml") {
    Writer out(format == "json" ? Writer::Syntax::kJson : Writer::Syntax::kYaml, stdout);
    write(out);
    out.finish();
    return;
  }
  TextPage page(wants_colour());
  show(page);
  write_all(stdout, page.text());
}

}  // namespace berth::cli
