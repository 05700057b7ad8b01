#pragma once

#include "kube/client/api_client.h"

namespace berth::kube {

// Whose client certificates count at the secure port.
struct Trust {
  // A front proxy, such as the API server's aggregator, names its own caller in headers.
  struct Proxy {
    // Common names. If there are none, any will do.
    std::vector<std::string> allowed_names;
    std::vector<std::string> user_headers;
    std::vector<std::string> uid_headers;
    std::vector<std::string> group_headers;
    std::vector<std::string> extra_prefixes;
  };

  // In PEM.
  std::string client_authorities;
  std::string proxy_authorities;
  Proxy proxy;
};

// Reads the Trust as kube-scheduler does: from files, and for a file that is not given from the
// ConfigMap extension-apiserver-authentication. Any thread may use it.
class TrustSource {
 public:
  struct Settings {
    std::string client_ca_file;
    std::string proxy_ca_file;
    // It counts only with `proxy_ca_file`.
    Trust::Proxy proxy;
    bool looks_up = true;

    bool has_any() const { return looks_up || !client_ca_file.empty() || !proxy_ca_file.empty(); }
  };

  // Throws InputError if a file cannot be used. The client must outlive it.
  TrustSource(Settings settings, ApiClient& client);

  // At most a few seconds old. While a file or the ConfigMap cannot be read, what it last held
  // stays.
  Trust current();
  // Waits until the server answers. Throws ServerError if that withholds the ConfigMap.
  void insist_on_lookup(const std::stop_token& stop);

 private:
  bool needs_lookup() const;
  void read_files();
  void look_up(const std::stop_token& stop);
  void complain(const std::string& trouble);

  const Settings settings_;
  ApiClient& client_;
  std::mutex mutex_;
  Trust trust_;
  Clock::time_point next_lookup_;
  std::string logged_;
};

}  // namespace berth::kube
