#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "document/value.h"
#include "openstack/common/keystone.h"
#include "openstack/placement/cloud/records.h"

namespace berth::placement {

// What a refusal says.
struct Complaint {
  std::string code;
  std::string detail;

  // Nova tells this conflict from the others by the same words.
  bool is_about_consumer() const {
    return detail.find("consumer generation conflict") != std::string::npos;
  }
};

// The service has understood, and said no.
class Refused : public ServerError {
 public:
  Refused(const std::string& message, int its_status, std::string its_code)
      : ServerError(message), status(its_status), code(std::move(its_code)) {}

  int status;
  std::string code;
};

// A client of a Placement service, ours or the real one. Any thread may use it. It throws
// ServerError if the service cannot be reached, refuses, or gives an answer of another shape.
class Client {
 public:
  // The token is `token` of the options, or comes from Keystone. With neither it is `admin`, which
  // only a service with noauth2 takes.
  Client(std::string url, const openstack::AuthOptions& options);

  const std::string& name() const { return name_; }
  // Whether the service has consumer types.
  bool has_types() const { return minor_ >= 38; }

  // Returns false, without reading, for a 404.
  bool find(const std::string& path, const std::function<void(Value)>& read);
  void get(const std::string& path, const std::function<void(Value)>& read);
  // For an answer that is kept: it lasts while the parser is left alone.
  Value get(const std::string& path, JsonParser& parser);
  void write(std::string_view method, const std::string& path, std::string body = {});
  // Whether a request of this length gets past the service and its proxies.
  bool takes_body_of(std::size_t bytes);

  // Without its type. nullopt if it holds nothing.
  std::optional<Consumer> find_consumer(const Uuid& uuid);
  // Gives these consumers their allocations, all or none. They must all have a type, or none may.
  // They must be new, but for the `existing`, whose generations must be the present ones. Returns
  // the complaint if the answer is 409.
  std::optional<Complaint> claim(const std::vector<Consumer>& consumers,
                                 const std::set<Uuid>& existing = {});
  // Takes all from a consumer. Throws Refused if its generation is no longer the one given.
  void release(const Consumer& consumer, Generation expected);

 private:
  http::Response send(std::string_view method, const std::string& path, std::string body,
                      int minor);
  http::Response send_with(const std::string& token, std::string_view method,
                           const std::string& path, std::string body, int minor);
  [[noreturn]] void fail_to_read(const std::string& path, const InputError& error) const;
  [[noreturn]] void fail(std::string_view method, const std::string& path,
                         const http::Response& response) const;

  std::string url_;
  std::string name_;  // The URL, without any password.
  std::string token_;
  std::optional<openstack::Keystone> keystone_;
  http::Client http_;
  int minor_ = 0;
};

// What Client::claim() sends.
std::string claim_body(std::span<const Consumer> consumers, bool typed,
                       const std::set<Uuid>& existing = {});

std::string consumer_path(const Uuid& consumer);
std::string provider_path(const Uuid& provider, std::string_view part = {});

// Calls `work` with each number below `count`, several at a time. Rethrows the first exception.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace berth::placement
