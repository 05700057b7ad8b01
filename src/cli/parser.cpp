#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <new>
#include <span>

#include "base/error.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/memory.h"
#include "cli/self_description.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

// CLI11's own way to hide an option also takes its name out of error messages.
struct Help : CLI::Formatter {
  static constexpr const char* kHidden = "Hidden";

  std::string make_group(std::string group, bool is_positional,
                         std::vector<const CLI::Option*> options) const override {
    return group == kHidden ? "" : Formatter::make_group(group, is_positional, std::move(options));
  }
};

template <typename T>
CLI::Option* declare(CLI::App& app, const Option& option, T& target) {
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(option.names, target, option.help);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    const auto store = [&target](std::int64_t votes) { target = votes > 0; };
    return app.add_flag_function(option.names, store, option.help)->take_last();
  } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
    const auto store = [&target](const std::string& text) { target = text; };
    return app.add_flag(option.names, option.help)->each(store);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    return app.add_option(option.names, target, option.help)
        ->allow_extra_args(!option.names.starts_with('-'));
  } else {
    return app.add_option(option.names, target, option.help)->take_last()->capture_default_str();
  }
}

void declare(CLI::App& app, const Command& command, const Command*& chosen) {
  app.footer("Example:\n  " + example_of(command));
  for (const Option& option : command.options) {
    CLI::Option* declared =
        std::visit([&](auto* target) { return declare(app, option, *target); }, option.target);
    declared->required(option.required);
    if (option.hidden) declared->group(Help::kHidden);
    if (declared->get_expected_min() > 0) declared->type_name(option.value_name);
    if (!option.choices.empty()) declared->check(CLI::IsMember(option.choices));
  }
  app.require_subcommand(0, 1);
  app.preparse_callback([&](std::size_t) { chosen = &command; });
  for (const Command& below : command.subcommands) {
    declare(*app.add_subcommand(below.name, below.summary), below, chosen);
  }
}

// Kubernetes programs take `-v=2`, `--a_b` for `--a-b` and an empty `--flag=`, which CLI11 would
// misread. It wants the arguments last first.
std::vector<std::string> arguments_for_cli11(int argc, const char* const* argv) {
  std::vector<std::string> arguments;
  for (std::string each : std::span(argv, static_cast<std::size_t>(argc)).subspan(1)) {
    const std::size_t equals = each.find('=');
    if (each.starts_with("--")) std::replace(each.begin(), std::ranges::find(each, '='), '_', '-');
    if (each.starts_with("--") ? equals == each.size() - 1 : each.starts_with('-') && equals == 2) {
      arguments.emplace_back(each.substr(0, equals));
      arguments.emplace_back(each.substr(equals + 1));
    } else {
      arguments.emplace_back(each);
    }
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// A log that programs read must have no line of another form.
void report_failure(const std::exception& error) {
  if (log_style().format != nullptr) return log(LogLevel::kError, error.what());
  report_error(error.what());
}

}  // namespace

ExitCode run(const Command& root, const std::string& version, int argc, const char* const* argv) {
  end_when_out_of_memory();
  // For the installer and the shells, and so left out of the help.
  const std::vector<std::string_view> words(argv, argv + argc);
  if (argc > 1 && (words[1] == "__manual" || words[1] == "__complete")) {
    std::cout << (words[1] == "__manual" ? manual_page(root, version)
                                         : completions(root, std::span(words).subspan(2)));
    return ExitCode::kYes;
  }

  CLI::App app(root.summary, root.name);
  app.formatter(std::make_shared<Help>());
  const Command* chosen = &root;
  app.set_version_flag("--version", root.name + " " + version);
  declare(app, root, chosen);
  try {
    app.parse(arguments_for_cli11(argc, argv));
    if (chosen->run) return chosen->run();
    std::cerr << app.help();
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitCode::kYes;
  } catch (const CLI::ParseError& error) {
    report_error(std::string(error.what()) + ". See --help");
  } catch (const ServerError& error) {
    report_failure(error);
    return ExitCode::kServerFailed;
  } catch (const std::bad_alloc&) {
    end_out_of_memory();
  } catch (const std::exception& error) {
    report_failure(error);
  }
  return ExitCode::kBadInput;
}

}  // namespace berth::cli
