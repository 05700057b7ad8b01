#include "cli/run_port.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/log.h"
#include "http/certificate.h"

namespace berth::cli {
namespace {

void create_file(const std::string& path, std::string_view text, mode_t mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  const bool is_written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text);
  const int cause = errno;
  if (file >= 0) close(file);
  if (!is_written) throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(cause)));
}

// The files have kube-scheduler's names, so that each program can use the other's.
void use_certificate_in(const std::filesystem::path& folder, http::ServerOptions& options) {
  options.certificate_file = folder / "kube-scheduler.crt";
  options.key_file = folder / "kube-scheduler.key";
  std::error_code shows_below;
  if (std::filesystem::exists(options.certificate_file, shows_below) ||
      std::filesystem::exists(options.key_file, shows_below)) {
    return;
  }
  std::filesystem::create_directories(folder, shows_below);
  const http::KeyPair pair = http::make_self_signed();
  create_file(options.key_file, pair.key, 0600);
  create_file(options.certificate_file, pair.certificate, 0644);
}

http::NamedCertificate parse_named_certificate(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::vector<std::string> files = split_at_commas({std::string(text.substr(0, colon))});
  if (files.size() != 2) {
    throw InputError(
        fmt::format("--tls-sni-cert-key: \"{}\" is not CERT,KEY or CERT,KEY:NAME,...", text));
  }
  return {files[0], files[1],
          split_at_commas({colon == text.npos ? "" : std::string(text.substr(colon + 1))})};
}

kube::TrustSource::Settings trust_of(const RunFlags& flags) {
  const auto list_or = [](const std::vector<std::string>& given, const char* usual) {
    return given.empty() ? std::vector<std::string>{usual} : split_at_commas(given);
  };
  return {.client_ca_file = flags.client_ca_file,
          .proxy_ca_file = flags.proxy_ca_file,
          .proxy = {.allowed_names = split_at_commas(flags.proxy_names),
                    .user_headers = list_or(flags.user_headers, "X-Remote-User"),
                    .uid_headers = split_at_commas(flags.uid_headers),
                    .group_headers = list_or(flags.group_headers, "X-Remote-Group"),
                    .extra_prefixes = list_or(flags.extra_prefixes, "X-Remote-Extra-")},
          .looks_up = !flags.skips_lookup && flags.secure_port != 0};
}

void warn_of_what_is_not_served(const RunFlags& flags) {
  if (flags.tls_min_version == "VersionTLS10" || flags.tls_min_version == "VersionTLS11") {
    log(LogLevel::kWarning, "--tls-min-version: berth speaks no TLS before 1.2");
  }
  if (flags.profiling) log(LogLevel::kWarning, "--profiling: berth has no /debug/pprof to serve");
  const bool describes_proxy = !flags.proxy_names.empty() || !flags.user_headers.empty() ||
                               !flags.uid_headers.empty() || !flags.group_headers.empty() ||
                               !flags.extra_prefixes.empty();
  if (describes_proxy && flags.proxy_ca_file.empty()) {
    log(LogLevel::kWarning,
        "the --requestheader flags count only with --requestheader-client-ca-file");
  }
}

}  // namespace

http::ServerOptions listening_of(const RunFlags& flags) {
  if (flags.secure_port < 0 || flags.secure_port > UINT16_MAX) {
    throw InputError("--secure-port must be from 0 to 65535");
  }
  if (flags.serves_console && flags.secure_port == 0) {
    throw InputError("--console needs a --secure-port");
  }
  if (flags.certificate_file.empty() != flags.key_file.empty()) {
    throw InputError("--tls-cert-file and --tls-private-key-file go together");
  }
  warn_of_what_is_not_served(flags);
  http::ServerOptions options{
      .address = {flags.bind_address.empty() ? "0.0.0.0" : flags.bind_address,
                  static_cast<std::uint16_t>(flags.secure_port)},
      .shares_port = flags.shares_port,
      .certificate_file = flags.certificate_file,
      .key_file = flags.key_file,
      .self_signed = true,
      .asks_for_certificates = trust_of(flags).has_any(),
      .tls13_only = flags.tls_min_version == "VersionTLS13",
      .cipher_suites = split_at_commas(flags.cipher_suites),
      .keeps_header_lines = true,
      .max_connections = 256};
  for (const std::string& each : flags.named_certificates) {
    options.named_certificates.push_back(parse_named_certificate(each));
  }
  if (flags.secure_port != 0 && flags.key_file.empty() && !flags.certificate_folder.empty()) {
    use_certificate_in(flags.certificate_folder, options);
  }
  return options;
}

std::optional<kube::Registration::Settings> guarding_of(const RunFlags& flags, const Symbol& ns,
                                                        const http::ServerOptions& listening) {
  if (!flags.guard && !flags.guard_url.empty()) throw InputError("--guard-url needs --guard");
  if (!flags.guard) return std::nullopt;
  if (flags.secure_port == 0) throw InputError("--guard needs a --secure-port");
  http::Address direct = listening.address;
  if (direct.host == "0.0.0.0" || direct.host == "::") {
    const char* const pod_address = std::getenv("POD_IP");
    direct.host = pod_address != nullptr ? pod_address : "";
  }
  return {{{flags.guard_url, ns},
           direct.host.empty() ? "" : to_string(direct),
           listening.certificate_file}};
}

kube::Doorkeeper::Settings doorkeeping_of(const RunFlags& flags, const kube::Access& own) {
  const auto access_by = [&](const std::string& kubeconfig) {
    return kubeconfig.empty() ? own : kube::find_access(kubeconfig);
  };
  return {
      .authentication = access_by(flags.authentication_kubeconfig),
      .authorization = access_by(flags.authorization_kubeconfig),
      .trust = trust_of(flags),
      .open_paths = split_at_commas(flags.open_paths),
      .token_life = parse_duration("--authentication-token-webhook-cache-ttl", flags.token_life),
      .permission_life =
          parse_duration("--authorization-webhook-cache-authorized-ttl", flags.permission_life),
      .denial_life =
          parse_duration("--authorization-webhook-cache-unauthorized-ttl", flags.denial_life)};
}

}  // namespace berth::cli
