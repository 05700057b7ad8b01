#include <fmt/core.h>

#include <csignal>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/nova.h"
#include "http/server.h"
#include "openstack/common/config_search.h"
#include "openstack/nova_live/service.h"

namespace berth::cli {
namespace {

constexpr std::int64_t kMostWorkers = 64;

struct NovaServeOptions {
  std::vector<std::string> config_files;
  std::vector<std::string> config_folders;
  std::string listen;
  std::string decision_log;
  std::int64_t workers = 4;
  bool check = false;
  bool strict = false;
  bool quiet = false;
};

ExitCode serve_nova(const NovaServeOptions& options) {
  if (options.workers < 1 || options.workers > kMostWorkers) {
    throw InputError(fmt::format("--workers must be from 1 to {}", kMostWorkers));
  }
  std::optional<http::ServerOptions> listening;
  if (!options.listen.empty()) {
    listening = {.address = http::parse_address(options.listen), .workers = 2};
  }
  const std::vector<std::string> files =
      openstack::find_config({"nova", "nova-scheduler"}, options.config_files,
                             options.config_folders)
          .files;
  if (files.empty()) throw InputError("there is no nova.conf: name one with --config-file");
  const openstack::ConfigFile nova_conf(files);
  log(LogLevel::kInfo, "read " + join(files, ", "));
  if (options.check) {
    nova::check_service(nova_conf);
    log(LogLevel::kInfo, "berth supports this configuration");
    return ExitCode::kYes;
  }

  const StopSignal stop;
  // Operators send SIGHUP to tell nova-scheduler of a new cell. berth finds cells by itself.
  std::signal(SIGHUP, SIG_IGN);
  nova::SchedulerService service(
      nova_conf, {static_cast<std::size_t>(options.workers), options.strict, options.decision_log});
  std::optional<http::Server> server;
  if (listening) {
    server.emplace(*listening,
                   [&](const http::Request& request) { return service.handle(request); });
    log(LogLevel::kInfo, fmt::format("serving metrics at http://{}", to_string(server->address())));
  }
  if (options.quiet) set_log_level(LogLevel::kWarning);
  stop.wait();
  log(LogLevel::kInfo, "stopping");
  return ExitCode::kYes;
}

}  // namespace

Command nova_serve_command() {
  const auto options = std::make_shared<NovaServeOptions>();
  return {
      .name = "serve",
      .summary = "Run as nova-scheduler, and answer Nova on the message queue.",
      .example = "berth nova serve --config-file /etc/nova/nova.conf --listen 127.0.0.1:8781",
      .options =
          {
              {"--config-file", &options->config_files,
               "A nova.conf. Repeatable (default: the files that Nova reads)", "FILE"},
              {"--config-dir", &options->config_folders,
               "A folder of *.conf, read after the files. Repeatable (default: nova.conf.d)",
               "DIR"},
              {"--check", &options->check, "Check the flags and nova.conf, and exit"},
              {"--strict", &options->strict,
               "Refuse a forced host that fails a filter or is in another zone"},
              {"--listen", &options->listen,
               "Serve /healthz, /metrics and the recent decisions at this address", "HOST:PORT"},
              {"--decision-log", &options->decision_log, "Append each decision as a line of JSON",
               "FILE"},
              {"--workers", &options->workers, "How many calls to answer at once", "N"},
              {"-q,--quiet", &options->quiet, "Do not log each server that is placed"},
          },
      .run = [options] { return serve_nova(*options); },
  };
}

}  // namespace berth::cli
