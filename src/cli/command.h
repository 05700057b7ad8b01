#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace berth::cli {

enum class ExitCode : std::uint8_t { kYes = 0, kNo = 1, kBadInput = 2, kServerFailed = 3 };

struct Option {
  // "-f,--filename", or the NAME of a positional argument.
  std::string names;
  // Where the value goes. It must outlive the command: let `run` own it. A bool is a flag, which
  // also takes `--flag=false`. A vector is a repeatable option, or all remaining arguments. An
  // optional string is a flag that takes any `--flag=text`, and is "true" without one.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::int64_t*, double*,
               std::optional<bool>*, std::optional<std::int64_t>*, std::optional<double>*,
               std::optional<std::string>*>
      target;
  std::string help;
  // What the help calls the value.
  std::string value_name;
  std::vector<std::string> choices;
  bool required = false;
  // It is accepted, but is not in the help, the manual page or the completions.
  bool hidden = false;
};

// A command as plain data, so that only parser.cpp has to compile CLI11.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  // Throws InputError or ServerError. Empty if the command only holds others.
  std::function<ExitCode()> run;
  std::vector<Command> subcommands;
};

// Parses the arguments, runs the command that they name, and reports what it throws.
ExitCode run(const Command& root, const std::string& version, int argc, const char* const* argv);

}  // namespace berth::cli
