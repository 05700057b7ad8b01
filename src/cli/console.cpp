#include "console/console.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/kube_commands.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "console/live_feed.h"
#include "http/server.h"

namespace berth::cli {
namespace {

std::string read_console_token(const std::string& path) {
  if (path.empty()) throw InputError("--token-file: the name of the file is empty");
  std::string token = kube::read_short_file(path);
  if (token.empty()) throw InputError(fmt::format("{}: there is no token in it", path));
  return token;
}

struct ServeConsole : Question {
  ExitCode run() {
    listening.address = http::parse_address(listen);
    const console::TokenGate gate(
        listening.address, hosts,
        token_files.empty() ? "" : read_console_token(token_files.back()));
    console::Settings settings{.config = config(), .now = now()};
    // Files are read while a signal still ends the program. A watch's threads must start later.
    std::optional<kube::Loader> input;
    if (is_live()) {
      // A fault in the configuration must show now, and not in the first answer.
      settings.config.under(live_features());
    } else {
      input = read();
    }

    const StopSignal stop;
    const std::unique_ptr<console::Feed> feed = input ? fixed_feed(std::move(*input)) : live_feed();
    settings.default_namespace = default_namespace();
    console::Console console(*feed, std::move(settings), gate);
    if (!is_live()) {
      for (const kube::Unchecked& gap : console.load()) report_warning(gap.message);
    }
    const http::Server server(
        listening, [&](const http::Request& request) { return console.handle(request); });
    log(LogLevel::kInfo, fmt::format("serving the console at {}://{}",
                                     listening.certificate_file.empty() ? "http" : "https",
                                     to_string(server.address())));
    stop.wait();
    return ExitCode::kYes;
  }

  std::unique_ptr<console::Feed> fixed_feed(kube::Loader input) const {
    return std::make_unique<console::FixedFeed>(join(files(), ", "), std::move(input));
  }

  std::unique_ptr<console::Feed> live_feed() {
    kube::Access found = access();
    return std::make_unique<console::LiveFeed>(std::move(found), files(), default_namespace(),
                                               custom_kinds(), choice());
  }

  // The server may be down, so its release is not asked for yet.
  kube::Features live_features() const { return {choice(), {.minor = kube::Version::kNewest}}; }

  std::string listen = "127.0.0.1:8780";
  // A list, so that an empty name can be told apart from a missing flag.
  std::vector<std::string> token_files;
  std::vector<std::string> hosts;
  http::ServerOptions listening;
};

}  // namespace

Command console_command() {
  const auto it = std::make_shared<ServeConsole>();
  Command command{.name = "console",
                  .summary = "Serve the same answers as a read-only web page.",
                  .example = "berth console -f cluster.yaml",
                  .options = it->options(),
                  .run = [it] { return it->run(); }};
  // These shape a printed answer.
  drop_options(command.options, {"-o", "-l", "--stats"});
  command.options.insert(
      command.options.end(),
      {
          {"--listen", &it->listen,
           "Where to listen. An address that is not loopback needs --token-file", "HOST:PORT"},
          {"--token-file", &it->token_files, "Answer only users who give the token in this file",
           "FILE"},
          {"--allow-host", &it->hosts,
           "A host name that browsers may use to reach the page. Repeatable", "NAME"},
          {"--tls-cert-file", &it->listening.certificate_file,
           "Serve HTTPS with this certificate chain", "FILE"},
          {"--tls-private-key-file", &it->listening.key_file, "The private key of --tls-cert-file",
           "FILE"},
      });
  return command;
}

}  // namespace berth::cli
