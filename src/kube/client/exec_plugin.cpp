#include "kube/client/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "document/value.h"
#include "document/writer.h"

namespace berth::kube {
namespace {

[[noreturn]] void plugin_failed(const ExecPlugin& plugin, std::string_view how) {
  throw ServerError(fmt::format("the credential plugin {} {}", plugin.command.front(), how));
}

std::vector<std::string> environment_for(const ExecPlugin& plugin, bool interactive) {
  Writer info;
  info.begin_object().field("apiVersion", plugin.api_version).field("kind", "ExecCredential");
  info.key("spec").object([&] {
    info.field("interactive", interactive);
    if (!plugin.cluster_info.empty()) {
      info.field("cluster", JsonParser().parse(plugin.cluster_info));
    }
  });
  std::vector<std::string> variables = plugin.environment;
  variables.push_back("KUBERNETES_EXEC_INFO=" + info.end_object().take());
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view name(*inherited, std::strcspn(*inherited, "=") + 1);
    if (std::ranges::none_of(variables, [&](const auto& set) { return set.starts_with(name); })) {
      variables.emplace_back(*inherited);
    }
  }
  return variables;
}

std::vector<char*> as_pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Returns 0, or the reason why it did not start.
int spawn(const ExecPlugin& plugin, bool interactive, int output, pid_t& child) {
  std::vector<std::string> command = plugin.command;
  std::vector<std::string> variables = environment_for(plugin, interactive);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!interactive) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // It would inherit the signals that a server blocks.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, command.front().c_str(), &files, &attributes,
                                 as_pointers(command).data(), as_pointers(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

// nullopt if it is silent for too long, or says far more than credentials take.
std::optional<std::string> read_to_end(int input, int patience_ms) {
  constexpr std::size_t kLongest = std::size_t{1} << 20;
  std::string text;
  std::array<char, 4096> buffer{};
  for (pollfd ready{input, POLLIN}; text.size() < kLongest && poll(&ready, 1, patience_ms) > 0;) {
    const ssize_t size = read(input, buffer.data(), buffer.size());
    if (size <= 0) return text;
    text.append(buffer.data(), size);
  }
  return std::nullopt;
}

std::string output_of(const ExecPlugin& plugin) {
  constexpr int kPatienceMs = 120'000;
  const bool interactive = plugin.may_prompt && isatty(STDIN_FILENO) != 0;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) plugin_failed(plugin, "could not be given a pipe");
  pid_t child = 0;
  const int error = spawn(plugin, interactive, ends[1], child);
  close(ends[1]);
  const std::optional<std::string> output = read_to_end(ends[0], interactive ? -1 : kPatienceMs);
  close(ends[0]);
  if (error != 0) {
    plugin_failed(plugin,
                  fmt::format("cannot be run: {}. {}", std::strerror(error), plugin.install_hint));
  }
  if (!output) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!output || !WIFEXITED(status)) plugin_failed(plugin, "did not finish");
  if (status != 0) plugin_failed(plugin, fmt::format("exited with {}", WEXITSTATUS(status)));
  return *output;
}

}  // namespace

ExecCredential run_plugin(const ExecPlugin& plugin) try {
  JsonParser parser;
  const Value status = parser.parse(output_of(plugin)).require("status");
  ExecCredential credential{std::string(status["token"].string()),
                            std::string(status["clientCertificateData"].string()),
                            std::string(status["clientKeyData"].string()),
                            parse_timestamp(status["expirationTimestamp"].string())};
  if (credential.token.empty() && credential.key.empty()) {
    plugin_failed(plugin, "gave neither a token nor a key");
  }
  return credential;
} catch (const InputError&) {
  plugin_failed(plugin, "did not print an ExecCredential");
}

}  // namespace berth::kube
