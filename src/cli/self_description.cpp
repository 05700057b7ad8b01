#include "cli/self_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace berth::cli {
namespace {

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

bool takes_value(const Option& option) {
  return !std::holds_alternative<bool*>(option.target) &&
         !std::holds_alternative<std::optional<bool>*>(option.target) &&
         !std::holds_alternative<std::optional<std::string>*>(option.target);
}

std::string roff(std::string_view text) {
  // A line that starts with a full stop or an apostrophe would be a request.
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      case '\n': escaped += "\n\\&"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

void describe_option(std::string& page, const Option& option) {
  if (option.hidden) return;
  std::vector<std::string> names;
  for (const std::string_view name : split(option.names, ",")) {
    names.push_back(fmt::format("\\f{}{}\\fR", is_positional(option) ? 'I' : 'B', roff(name)));
  }
  page += ".TP\n" + join(names, ", ");
  if (takes_value(option) && !is_positional(option)) {
    page += fmt::format(" \\fI{}\\fR", roff(option.choices.empty() ? option.value_name
                                                                   : join(option.choices, "|")));
  }
  const auto* text = std::get_if<std::string*>(&option.target);
  const auto* number = std::get_if<std::int64_t*>(&option.target);
  const std::string preset = text != nullptr     ? **text
                             : number != nullptr ? std::to_string(**number)
                                                 : "";
  page +=
      "\n" +
      roff(preset.empty() ? option.help : fmt::format("{} (default: {})", option.help, preset)) +
      "\n";
}

void describe_commands(std::string& page, const Command& parent, const std::string& path) {
  for (const Command& command : parent.subcommands) {
    const std::string name = path + " " + command.name;
    if (command.run) {
      page += fmt::format(".SS {}\n{}\n.IP\n.EX\n{}\n.EE\n", roff(name), roff(command.summary),
                          roff(command.example));
      for (const Option& option : command.options) describe_option(page, option);
    }
    describe_commands(page, command, name);
  }
}

// The option of this name, if a value follows it.
const Option* wanting_value(const Command& command, std::string_view name) {
  const auto found = std::ranges::find_if(command.options, [name](const Option& each) {
    return !is_positional(each) && takes_value(each) &&
           std::ranges::count(split(each.names, ","), name) != 0;
  });
  return found != command.options.end() ? &*found : nullptr;
}

}  // namespace

const std::string& example_of(const Command& command) {
  return command.example.empty() && !command.subcommands.empty()
             ? example_of(command.subcommands.front())
             : command.example;
}

std::string manual_page(const Command& root, std::string_view version) {
  std::string page = fmt::format(R"(.TH BERTH 1 "" "berth {}" "User Commands"
.nh
.ad l
.SH NAME
berth, kubectl\-berth \- a cluster scheduler for Kubernetes and OpenStack
.SH SYNOPSIS
.B berth
.IR COMMAND " [" OPTION ]...
.br
.B kubectl berth
.IR COMMAND " [" OPTION ]...
.SH DESCRIPTION
{}
Every command takes \fB\-\-help\fR, and \fBberth \-\-version\fR prints the version.
Answers go to standard output; warnings and progress go to standard error.
.SH COMMANDS
)",
                                 version, roff(root.summary));
  describe_commands(page, root, root.name);
  return page + R"(.SH EXIT STATUS
.TP
0
The answer is yes, or the command succeeded.
.TP
1
The answer is no: a pod has no node, the audit found an error, a drain is blocked.
.TP
2
Bad usage or input.
.TP
3
A server could not be reached, or it refused a request.
.SH SEE ALSO
.BR kubectl (1).
The manual and its examples are installed in
.IR share/doc/berth .
)";
}

std::string completions(const Command& root, std::span<const std::string_view> words) {
  const Command* command = &root;
  const Option* awaited = nullptr;
  for (const std::string_view word : words.first(std::max(words.size(), std::size_t{1}) - 1)) {
    // Bash makes three words of --flag=value.
    if (word == "=" || std::exchange(awaited, nullptr) != nullptr) continue;
    const auto below = std::ranges::find(command->subcommands, word, &Command::name);
    if (below != command->subcommands.end()) command = &*below;
    awaited = wanting_value(*command, word);
  }

  std::string_view typed = words.empty() ? "" : words.back();
  if (const std::size_t equals = typed.find('='); equals != std::string_view::npos) {
    if (awaited == nullptr) awaited = wanting_value(*command, typed.substr(0, equals));
    typed.remove_prefix(equals + 1);
  }
  std::string lines;
  const auto offer = [&](std::string_view word, std::string_view description) {
    if (word.starts_with(typed)) lines += fmt::format("{}\t{}\n", word, description);
  };
  if (awaited != nullptr) {
    for (const std::string& choice : awaited->choices) offer(choice, awaited->help);
  } else if (typed.starts_with('-')) {
    for (const Option& option : command->options) {
      if (option.hidden) continue;
      for (const std::string_view name : split(option.names, ",")) offer(name, option.help);
    }
    offer("--help", "Show the options and an example");
    if (command == &root) offer("--version", "Show the version");
  } else {
    for (const Command& below : command->subcommands) offer(below.name, below.summary);
  }
  const bool wants_file =
      awaited != nullptr && (awaited->value_name == "FILE" || awaited->value_name == "PATH");
  return lines + (wants_file ? ":0\n" : ":4\n");
}

}  // namespace berth::cli
