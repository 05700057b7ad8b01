#include "kube/client/kubeconfig.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/text.h"
#include "document/stream.h"
#include "document/writer.h"
#include "http/url.h"
#include "kube/client/proxy.h"

namespace berth::kube {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A cluster, a user or a context. Only those that get used are looked into.
struct Stanza {
  fs::path file;
  std::string label;
  std::string json;

  // A relative path starts from the kubeconfig that has it.
  std::string path(Value text) const {
    if (text.string().empty()) return "";
    return (fs::absolute(file).parent_path() / text.string()).lexically_normal();
  }

  http::Pem pem(Value fields, const std::string& key) const {
    http::Pem found;
    const Value data = fields[key + "-data"];
    if (!absl::Base64Unescape(std::string(data.string()), &found.text)) data.fail("not base64");
    if (found.text.empty()) found.file = path(fields[key]);
    if (!found.file.empty()) read_short_file(found.file);
    return found;
  }

  template <typename Visit>
  void open(Visit visit) const try {
    JsonParser parser;
    visit(parser.parse(json));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}: {}", file.string(), label, error.what()));
  }
};

// Several files as one: the first to use a name, or to name a current context, wins.
class Kubeconfig {
 public:
  void merge(const std::string& path) {
    read_file(path, [&](Value document) {
      if (current_.empty()) current_ = document["current-context"].string();
      for (const std::string section : {"cluster", "user", "context"}) {
        for (const Value entry : document[section + "s"].items()) {
          const std::string name(entry["name"].string());
          stanzas_[section].try_emplace(
              name, Stanza{path, fmt::format("{} \"{}\"", section, name), entry[section].json()});
        }
      }
    });
  }

  bool empty() const { return stanzas_.empty(); }
  const std::string& current() const { return current_; }

  const Stanza& find(const std::string& section, std::string_view name) {
    const std::map<std::string, Stanza>& known = stanzas_[section];
    if (const auto found = known.find(std::string(name)); found != known.end()) {
      return found->second;
    }
    std::vector<std::string> names;
    names.reserve(known.size());
    for (const auto& [other, stanza] : known) names.push_back(other);
    throw InputError(fmt::format("the kubeconfig has no {} \"{}\" (it has: {})", section, name,
                                 names.empty() ? "none" : list_some(names, 8)));
  }

 private:
  std::map<std::string, std::map<std::string, Stanza>> stanzas_;
  std::string current_;
};

std::string server_url(std::string_view written) {
  std::string url(trim(written));
  while (url.ends_with('/')) url.pop_back();
  return url.find("://") == std::string::npos ? "https://" + url : url;
}

// Keeps a server that `access` already has. Returns what an exec plugin may be told.
std::string decode_cluster(const Stanza& stanza, Value cluster, Access& access) {
  http::ClientOptions& transport = access.transport;
  transport.authorities = stanza.pem(cluster, "certificate-authority");
  transport.verify_server = !cluster["insecure-skip-tls-verify"].boolean();
  transport.accept_compressed = !cluster["disable-compression"].boolean();
  if (access.server.empty()) access.server = server_url(cluster.require("server").string());
  transport.proxy = proxy_for(access.server, cluster["proxy-url"].string());

  Writer info;
  info.begin_object().field("server", access.server);
  for (const char* key : {"tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (cluster[key]) info.field(key, cluster[key]);
  }
  const auto& [file, text] = transport.authorities;
  info.field("certificate-authority-data",
             absl::Base64Escape(file.empty() ? text : read_short_file(file)));
  for (const Value extension : cluster["extensions"].items()) {
    if (extension["name"].string() == "client.authentication.k8s.io/exec") {
      info.field("config", extension["extension"]);
    }
  }
  if (const std::string_view name = cluster["tls-server-name"].string(); !name.empty()) {
    rename_host(name, access);
  }
  return info.end_object().take();
}

ExecPlugin decode_exec(const Stanza& stanza, Value exec, const std::string& cluster_info) {
  const Value command = exec.require("command");
  const bool is_path = command.string().find('/') != std::string_view::npos;
  ExecPlugin plugin{.command = {is_path ? stanza.path(command) : std::string(command.string())},
                    .api_version = std::string(exec.require("apiVersion").string()),
                    .install_hint = std::string(trim(exec["installHint"].string())),
                    .may_prompt = exec["interactiveMode"].string() != "Never",
                    .cluster_info = exec["provideClusterInfo"].boolean() ? cluster_info : ""};
  for (const Value argument : exec["args"].items()) plugin.command.emplace_back(argument.string());
  for (const Value each : exec["env"].items()) {
    plugin.environment.push_back(
        fmt::format("{}={}", each.require("name").string(), each["value"].string()));
  }
  return plugin;
}

void decode_user(const Stanza& stanza, Value user, Access& access) {
  if (const Value provider = user["auth-provider"]) {
    provider.fail("berth cannot use an auth provider. Use its exec plugin, such as kubelogin");
  }
  access.transport.certificate = stanza.pem(user, "client-certificate");
  access.transport.key = stanza.pem(user, "client-key");
  access.token = trim(user["token"].string());
  access.token_file = stanza.path(user["tokenFile"]);
  if (const std::string_view name = user["username"].string(); !name.empty()) {
    const std::string login = fmt::format("{}:{}", name, user["password"].string());
    access.headers.add("Authorization", "Basic " + absl::Base64Escape(login));
  }
  if (user["as"]) access.headers.add("Impersonate-User", user["as"].string());
  if (user["as-uid"]) access.headers.add("Impersonate-Uid", user["as-uid"].string());
  for (const Value group : user["as-groups"].items()) {
    access.headers.repeat("Impersonate-Group", group.string());
  }
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    for (const Value value : values.items()) {
      access.headers.repeat("Impersonate-Extra-" + http::percent_encode(key), value.string());
    }
  }
}

Kubeconfig read_kubeconfig(const std::string& path) {
  Kubeconfig merged;
  if (!path.empty()) {
    merged.merge(path);
    if (merged.empty()) throw InputError(path + ": this is no kubeconfig: it names no cluster");
    return merged;
  }
  std::string list = variable("KUBECONFIG");
  if (list.empty()) list = variable("HOME") + "/.kube/config";
  for (const std::string_view each : split(list, ":")) {
    std::error_code unreachable;
    if (fs::exists(each, unreachable)) merged.merge(std::string(each));
  }
  return merged;
}

}  // namespace

void rename_host(std::string_view name, Access& access) {
  const std::size_t start = access.server.find("://") + 3;
  const std::string host = access.server.substr(start, access.server.find('/', start) - start);
  const bool has_port = !host.ends_with(']') && host.find(':') != std::string::npos;
  access.transport.connect_to = has_port ? host : host + ":443";
  access.server.replace(start, host.size(), name);
  access.headers.add("Host", host);
}

std::string read_short_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  if (file) std::getline(file, text, '\0');
  if (!file.is_open() || file.bad()) {
    throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  }
  return std::string(trim(text));
}

std::optional<Access> in_cluster_access(const std::string& folder) {
  const std::string host = variable("KUBERNETES_SERVICE_HOST");
  const std::string port = variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) return std::nullopt;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  const std::string server = fmt::format("https://{}:{}", is_ipv6 ? "[" + host + "]" : host, port);
  return Access{
      .server = server,
      .transport = {.authorities = {.file = folder + "/ca.crt"}, .proxy = proxy_for(server)},
      .token_file = folder + "/token",
      .ns = read_short_file(folder + "/namespace")};
}

Access find_access(const std::string& kubeconfig, const std::string& context,
                   const std::string& server) {
  Access access{.server = server.empty() ? "" : server_url(server)};
  if (!server.empty() && kubeconfig.empty() && context.empty()) {
    access.transport.proxy = proxy_for(access.server);
    return access;
  }
  Kubeconfig merged = read_kubeconfig(kubeconfig);
  if (merged.empty() && context.empty()) {
    if (std::optional<Access> own = in_cluster_access()) return std::move(*own);
    throw InputError(
        "there is no kubeconfig in $KUBECONFIG or ~/.kube/config. Name one with --kubeconfig, or "
        "ask about files with -f");
  }
  if (context.empty() && merged.current().empty()) {
    throw InputError("the kubeconfig has no current-context. Name one with --context");
  }
  std::string cluster_name;
  std::string user_name;
  merged.find("context", context.empty() ? merged.current() : context).open([&](Value fields) {
    cluster_name = fields.require("cluster").string();
    user_name = fields["user"].string();
    access.ns = fields["namespace"].string();
  });
  std::string cluster_info;
  const Stanza& cluster = merged.find("cluster", cluster_name);
  cluster.open([&](Value fields) { cluster_info = decode_cluster(cluster, fields, access); });
  // Like kubectl, it sends no credentials in the clear.
  if (user_name.empty() || !access.server.starts_with("https://")) return access;
  const Stanza& user = merged.find("user", user_name);
  user.open([&](Value fields) {
    decode_user(user, fields, access);
    // As in kubectl, credentials that are written down win over a plugin's.
    const bool has_own = !access.token.empty() || !access.token_file.empty() ||
                         !access.transport.key.text.empty() || !access.transport.key.file.empty();
    if (fields["exec"] && !has_own) access.exec = decode_exec(user, fields["exec"], cluster_info);
  });
  return access;
}

}  // namespace berth::kube
