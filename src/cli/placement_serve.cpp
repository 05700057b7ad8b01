#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "cli/placement.h"
#include "http/server.h"
#include "openstack/placement/api/service.h"

namespace berth::cli {
namespace {

using placement::Vocabulary;

// A flag that is given wins over placement.conf.
struct ServeOptions {
  std::vector<std::string> config_files;
  std::vector<std::string> config_folders;
  bool check = false;
  std::string listen = "127.0.0.1:8778";
  std::string database;
  std::string auth;
  bool insecure_noauth = false;
  std::string prefix;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> standard_traits;
  std::vector<std::string> standard_classes;
  std::optional<std::int64_t> max_candidates;
  std::int64_t max_body_bytes = 8 << 20;
  std::int64_t max_connections = 4096;
  std::int64_t idle_timeout = 60;
  bool quiet = false;
};

std::size_t positive(std::int64_t value, std::string_view flag) {
  if (value < 1 || value > INT32_MAX) {
    throw InputError(fmt::format("{} must be from 1 to {}", flag, INT32_MAX));
  }
  return static_cast<std::size_t>(value);
}

std::string tidy_prefix(std::string prefix) {
  while (prefix.ends_with('/')) prefix.pop_back();
  return prefix.empty() || prefix.starts_with('/') ? prefix : "/" + prefix;
}

std::unique_ptr<placement::Authenticator> choose_authenticator(const ServeOptions& options,
                                                               const openstack::ConfigFile& config,
                                                               const http::Address& address) {
  const openstack::ConfigSection section = config["api"];
  const std::string strategy =
      options.auth.empty() ? section.text("auth_strategy").value_or("keystone") : options.auth;
  if (strategy == "noauth2") {
    if (!http::is_loopback(address) && !options.insecure_noauth) {
      throw InputError(fmt::format(
          "with noauth2, anyone who can reach {} is an administrator. Listen on loopback, or add "
          "--insecure-noauth",
          to_string(address)));
    }
    return placement::believe_headers();
  }
  if (strategy != "keystone") {
    section.fail("auth_strategy",
                 fmt::format("expected keystone or noauth2, found '{}'", strategy));
  }
  return placement::ask_keystone(config);
}

// nullopt if none is named.
std::optional<std::string> named_database(const ServeOptions& options,
                                          const openstack::ConfigFile& config) {
  if (!options.database.empty()) return options.database;
  const openstack::ConfigSection section = config["placement_database"];
  std::optional<std::string> url = section.text("connection");
  const std::optional<std::string> more = section.text("connection_parameters");
  if (url && more) {
    const bool has_options = split(*url, "@").back().find('?') != std::string::npos;
    url->append(has_options ? "&" : "?").append(*more);
  }
  return url;
}

// An empty database offers nothing and forgets every allocation, so it must not pass unnoticed.
void report_database(placement::Store& store, bool named) {
  store.read([&](const placement::Cloud& cloud) {
    const auto providers = static_cast<std::int64_t>(cloud.providers().size());
    log(providers == 0 ? LogLevel::kWarning : LogLevel::kInfo,
        fmt::format("database {}{} has {} and {}", store.url().shown,
                    named ? "" : " (the default, since none is named)",
                    counted(providers, "provider"),
                    counted(static_cast<std::int64_t>(cloud.consumer_count()), "consumer")));
  });
}

// It is not opened: the check may run as root, who would own a new file and log in as another user.
void check_database(const std::string& text) {
  const placement::DatabaseUrl url = placement::parse_database_url(text);
  placement::expect_client(url);
  if (url.dialect != placement::Dialect::kSqlite) return;
  const std::filesystem::path file = std::filesystem::absolute(url.shown);
  std::error_code ignored;
  if (!std::filesystem::is_directory(file.parent_path(), ignored) ||
      std::filesystem::is_directory(file, ignored)) {
    throw InputError(
        fmt::format("database {}: expected a file in a folder that exists", url.shown));
  }
}

// The certificate and the address, but not the port, which the service being replaced may hold.
void check_listening(http::ServerOptions listening) {
  listening.address.port = 0;
  const http::Server server(listening, [](const http::Request&) { return http::Response{503}; });
}

ExitCode serve(const ServeOptions& options) {
  const openstack::ConfigPlaces places =
      openstack::find_config({"placement", "placement-api", /*takes_no_flags=*/true},
                             options.config_files, options.config_folders);
  const openstack::ConfigFile config(places.files);
  if (config["default"].text("config_source")) {
    config["default"].fail("config_source", "berth reads only files and the environment");
  }
  placement::refuse_custom_policy(config, places);
  http::ServerOptions listening{
      .address = http::parse_address(options.listen),
      .certificate_file = options.certificate_file,
      .key_file = options.key_file,
      .max_body_bytes = positive(options.max_body_bytes, "--max-body-bytes"),
      .max_connections = positive(options.max_connections, "--max-connections"),
      .idle_timeout = std::chrono::seconds(positive(options.idle_timeout, "--idle-timeout")),
  };
  placement::ApiSettings settings = placement::read_api_settings(config);
  settings.prefix = tidy_prefix(options.prefix);
  settings.tls = !options.certificate_file.empty();
  if (options.max_candidates) {
    settings.search.max_candidates = positive(*options.max_candidates, "--max-candidates");
  }
  auto authenticator = choose_authenticator(options, config, listening.address);
  const std::optional<std::string> database = named_database(options, config);
  if (!places.files.empty()) log(LogLevel::kInfo, "read " + join(places.files, ", "));
  if (options.check) {
    placement::check_standard_names(options.standard_traits);
    placement::check_standard_names(options.standard_classes);
    if (database) check_database(*database);
    check_listening(listening);
    return ExitCode::kYes;
  }

  const StopSignal stop;
  placement::Store store(database.value_or("sqlite:///berth-placement.db"));
  report_database(store, database.has_value());
  add_standard_names(store, Vocabulary::kTraits, options.standard_traits);
  add_standard_names(store, Vocabulary::kResourceClasses, options.standard_classes);
  placement::Service service(store, settings, std::move(authenticator));
  listening.guard = service.guard();
  const http::Server server(listening,
                            [&](const http::Request& request) { return service.handle(request); });
  log(LogLevel::kInfo,
      fmt::format("serving Placement at {}://{}{}", settings.tls ? "https" : "http",
                  to_string(server.address()), settings.prefix));
  if (options.quiet) set_log_level(LogLevel::kWarning);
  stop.wait();
  log(LogLevel::kInfo, "stopping");
  return ExitCode::kYes;
}

}  // namespace

Command placement_serve_command() {
  const auto options = std::make_shared<ServeOptions>();
  return {
      .name = "serve",
      .summary = "Serve the Placement API.",
      .example = "berth placement serve --auth noauth2 --database sqlite:///placement.db",
      .options =
          {
              {"--config-file", &options->config_files,
               "A placement.conf. Repeatable (default: the files that Placement reads)", "FILE"},
              {"--config-dir", &options->config_folders,
               "A folder of *.conf, read after the files. Repeatable (default: placement.conf.d)",
               "DIR"},
              {"--check", &options->check,
               "Check the flags and the files that serving would read, and exit"},
              {"--listen", &options->listen, "Where to listen", "HOST:PORT"},
              {"--database", &options->database,
               "sqlite:///FILE, postgresql://... or mysql+pymysql://... (default: that of "
               "placement.conf, or sqlite:///berth-placement.db)",
               "URL"},
              {"--auth",
               &options->auth,
               "How callers are identified (default: keystone)",
               "",
               {"keystone", "noauth2"}},
              {"--insecure-noauth", &options->insecure_noauth,
               "Allow noauth2 on an address that is not loopback"},
              {"--prefix", &options->prefix, "The path of the endpoint, such as /placement",
               "PATH"},
              {"--tls-cert-file", &options->certificate_file,
               "Serve HTTPS with this certificate chain", "FILE"},
              {"--tls-private-key-file", &options->key_file, "The private key of --tls-cert-file",
               "FILE"},
              {"--standard-trait", &options->standard_traits,
               "Add a trait that a newer OpenStack has made standard. Repeatable", "NAME"},
              {"--standard-resource-class", &options->standard_classes,
               "Add a resource class that a newer OpenStack has made standard. Repeatable", "NAME"},
              {"--max-candidates", &options->max_candidates,
               "Refuse a request that has more allocation candidates (default: 100000)", "N"},
              {"--max-body-bytes", &options->max_body_bytes,
               "Refuse a request whose body is longer", "N"},
              {"--max-connections", &options->max_connections,
               "With this many connections, a new one replaces the one that has been idle longest",
               "N"},
              {"--idle-timeout", &options->idle_timeout,
               "Close a connection that is idle this long", "SECONDS"},
              {"-q,--quiet", &options->quiet, "Do not log each request"},
          },
      .run = [options] { return serve(*options); },
  };
}

}  // namespace berth::cli
