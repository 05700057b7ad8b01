// Go reads the environment otherwise than curl does: it has no ALL_PROXY, takes HTTP_PROXY in
// capitals, never sends loopback to a proxy, and knows ports and `*.` in NO_PROXY.

#include "kube/client/proxy.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdlib>

#include "base/subnet.h"
#include "base/text.h"

namespace berth::kube {
namespace {

std::string proxy_variable(const std::string& name) {
  for (const std::string& spelling : {name, absl::AsciiStrToLower(name)}) {
    const char* const value = std::getenv(spelling.c_str());
    if (value != nullptr && *value != 0) return value;
  }
  return "";
}

struct Endpoint {
  explicit Endpoint(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon != text.npos && (text.find(':') == colon || text[colon - 1] == ']')) {
      port = text.substr(colon + 1);
      text = text.substr(0, colon);
    }
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    host = absl::AsciiStrToLower(std::string(text));
  }

  std::string host;
  std::string port;
};

// `network` may be one address.
bool is_in_network(const std::string& host, std::string_view network) {
  const std::optional<Subnet> subnet = Subnet::parse(network);
  return subnet && subnet->contains(host);
}

bool is_exempted_by(std::string_view entry, const Endpoint& server) {
  if (entry == "*") return true;
  if (const std::size_t slash = entry.find('/'); slash != entry.npos) {
    // Go takes a number of bits, and no netmask.
    return parse_integer(entry.substr(slash + 1)) && is_in_network(server.host, entry);
  }
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  const Endpoint exempt(entry);
  if (exempt.host.empty() || (!exempt.port.empty() && exempt.port != server.port)) return false;
  const bool is_address = Subnet::parse(server.host).has_value();
  if (is_address) return is_in_network(server.host, exempt.host);
  if (exempt.host.starts_with('.')) return server.host.ends_with(exempt.host);
  return server.host == exempt.host || server.host.ends_with("." + exempt.host);
}

std::string proxy_from_environment(std::string_view url) {
  const bool is_secure = url.starts_with("https://");
  url.remove_prefix(url.find("://") + 3);
  url = url.substr(0, url.find('/'));
  Endpoint server(url.substr(url.rfind('@') + 1));
  if (server.port.empty()) server.port = is_secure ? "443" : "80";
  const std::string exempt = "127.0.0.0/8,::1," + proxy_variable("NO_PROXY");
  const auto exempts = [&](std::string_view entry) { return is_exempted_by(trim(entry), server); };
  if (server.host == "localhost" || std::ranges::any_of(split(exempt, ","), exempts)) return "";
  return proxy_variable(is_secure ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace

std::string proxy_for(std::string_view server, std::string_view proxy_url) {
  std::string proxy = proxy_url.empty() ? proxy_from_environment(server) : std::string(proxy_url);
  // Go always leaves names to a SOCKS proxy to resolve. curl does so only for socks5h.
  constexpr std::string_view kSocks = "socks5://";
  if (proxy.starts_with(kSocks)) proxy.replace(0, kSocks.size(), "socks5h://");
  return proxy;
}

}  // namespace berth::kube
