#pragma once

#include "base/error.h"
#include "base/timestamp.h"
#include "kube/client/kubeconfig.h"
#include "kube/model/decode.h"

namespace berth::kube {

using Clock = std::chrono::steady_clock;
Timestamp wall_time();
// To the microsecond, as leases and events have it.
std::string precise_wall_time();
// Returns false if it was asked to stop before the time was up.
bool sleep_for(Clock::duration time, const std::stop_token& stop);

// A request to the API server.
struct Call {
  std::string method = "GET";
  // With its query.
  std::string path;
  std::string body;
  std::string content_type = "application/json";
  // On a new connection, so that a load balancer may pick another server. Only for send().
  bool connects_anew = false;
  std::string_view accept = "application/json";
};

// Of a kind's collection, in all namespaces or in one, or of one object.
std::string path_of(const Kind& kind, const Name& name = {});

inline bool succeeded(const http::Response& response) { return response.status / 100 == 2; }
// What the server said was wrong, or why it said nothing.
std::string complaint_of(const http::Response& response);
// How long the server has asked to be left alone, if it has.
std::optional<std::chrono::seconds> retry_after(const http::Response& response);

// The server answered, but not with success.
class ApiError : public ServerError {
 public:
  // In place of a status, for an answer that cannot be parsed.
  static constexpr int kGarbled = -1;

  ApiError(int code, const std::string& message) : ServerError(message), status(code) {}
  int status;
};

// Calls one API server, and keeps the credentials fresh. Any number of threads may use it at once.
// Its calls throw ServerError if no answer comes, or no credentials can be had.
class ApiClient {
 public:
  static constexpr std::chrono::seconds kLongestWatch{100};

  explicit ApiClient(Access access,
                     std::chrono::seconds timeout = kLongestWatch + std::chrono::seconds(20));

  // Returns the answer whatever its status, and status 0 if the call was stopped. It tries again
  // when told to wait, and when new credentials might help.
  http::Response send(const Call& call, const std::stop_token& stop = {});

  // The release that the server behaves as. Throws ApiError if it does not say.
  Version version(const std::stop_token& stop);

  // Visits every object of a kind, page by page, as of one moment no earlier than this call.
  // Returns the resourceVersion of that moment. Throws ApiError if refused or stopped.
  std::string list(const Kind& kind, std::string_view field_selector,
                   const std::function<void(Value)>& visit, const std::stop_token& stop = {});

  // Visits what happens after `version`, which it moves along, until the time is up or the server
  // ends the watch. Throws ApiError, with 410 if the server no longer remembers so far back.
  using EventVisitor = std::function<void(Value object, bool deleted)>;
  void watch(const Kind& kind, std::string_view field_selector, std::string& version,
             std::chrono::seconds longest, const EventVisitor& visit, const std::stop_token& stop);

  // For whoever sends calls in a way of their own.
  struct Signed {
    http::Request request;
    std::shared_ptr<const http::ClientOptions> transport;
    std::shared_ptr<http::Client> client;
  };
  Signed sign(const Call& call);
  // After a 401. Returns whether the next call may have other credentials.
  bool distrust_credentials();

 private:
  void present(std::string certificate, std::string key);
  void renew_credentials();
  http::Response stream(const Call& call, const http::Client::Receiver& receive,
                        const std::stop_token& stop);

  std::mutex mutex_;
  Access access_;
  Timestamp renew_at_{};
  std::shared_ptr<const http::ClientOptions> transport_;
  std::shared_ptr<http::Client> client_;
};

}  // namespace berth::kube
