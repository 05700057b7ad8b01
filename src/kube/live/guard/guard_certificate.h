#pragma once

#include <string>

#include "base/timestamp.h"
#include "http/certificate.h"

namespace berth::kube {

// The certificate under which one replica answers the API server. The webhook's caBundle has that
// of each replica, so no key ever leaves its process.
class GuardCertificate {
 public:
  // It takes the one in the file if that is for the host, and otherwise makes its own.
  GuardCertificate(std::string host, const std::string& file, Timestamp now);

  bool is_own() const { return file_.empty(); }
  const http::KeyPair& own() const { return current_; }
  // Returns the bundle as it should be. A successor is served only once it has been in the bundle
  // for long enough to reach every API server.
  std::string tend(const std::string& bundle, Timestamp now);

 private:
  http::KeyPair make(Timestamp now) const;

  std::string host_;
  std::string file_;
  http::KeyPair current_;
  http::KeyPair next_;
  std::optional<Timestamp> next_trusted_at_;
};

}  // namespace berth::kube
