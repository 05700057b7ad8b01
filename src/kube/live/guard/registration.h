#pragma once

#include <thread>

#include "document/writer.h"
#include "http/url.h"
#include "kube/client/api_client.h"
#include "kube/live/guard/guard_certificate.h"
#include "kube/live/meters.h"

namespace berth::kube {

// Where the API server reaches the guard.
struct GuardAddress {
  // Throws InputError. Without a URL, it is the Service berth-guard in the namespace.
  GuardAddress(std::string_view given_url, Symbol service_namespace);

  // Without a slash at its end. Empty for the Service.
  std::string url;
  Symbol ns;
  std::string host;
};

// Keeps the ValidatingWebhookConfiguration berth-guard, on a thread of its own. That object is all
// that the replicas share: the secret in its path, their certificates, and where the leader is.
class Registration {
 public:
  struct Settings {
    GuardAddress address;
    // HOST:PORT, at which another replica reaches this very process. It may be empty.
    std::string direct;
    // That of the secure port, if one was given.
    std::string certificate_file;
    // Bindings with this fieldManager need not be asked about. It may be empty.
    std::string signature;
  };
  struct Route {
    // It has the secret.
    std::string url;
    std::shared_ptr<http::Client> client;
  };
  static constexpr std::chrono::seconds kTimeout{3};

  Registration(Settings settings, const Access& access, std::function<bool()> leads,
               Meters& meters);

  // Any thread may call these.
  bool is_secret(std::string_view path) const;
  // Its URL is empty while no leader has registered.
  Route route_to_leader() const;
  bool has_own_certificate() const { return certificate_.is_own(); }
  http::KeyPair own_certificate() const;

 private:
  void keep(const std::stop_token& stop);
  void attempt(bool leads, const std::stop_token& stop);
  void note_leader(Value stored, const std::string& bundle);
  void write_webhooks(Writer& body, const std::string& path, const std::string& bundle) const;

  const Settings settings_;
  const std::function<bool()> leads_;
  Meters& meters_;
  ApiClient client_;

  mutable std::mutex mutex_;
  GuardCertificate certificate_;
  std::string path_;
  Route route_;

  // The thread's own: the version that its last write has left, and what the route was made of.
  std::string written_;
  std::string routed_;
  std::jthread thread_;
};

}  // namespace berth::kube
