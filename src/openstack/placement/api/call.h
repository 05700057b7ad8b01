#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "document/value.h"
#include "document/writer.h"
#include "http/message.h"
#include "http/url.h"
#include "openstack/placement/api/refusal.h"
#include "openstack/placement/cloud/records.h"

namespace berth::placement {

struct ApiSettings;

inline constexpr int kNewestVersion = 39;

// One request on its way to an answer.
class Call {
 public:
  Call(const http::Request& sent, const ApiSettings& configured);

  // Reads OpenStack-API-Version. Until then, no version is in force.
  void negotiate_version();
  // Whether the version is 1.`minor` or later.
  bool since(int minor) const { return minor_ >= minor; }

  // The body, which stays valid as long as this does.
  Value json();

  // A path of the API as a link gives it, and as the Location header does.
  std::string link(std::string_view path) const;
  void locate(http::Response& response, std::string_view path) const;

  // From 1.15, an answer says when its subject last changed, and not to cache it.
  void stamp(http::Response& response, std::optional<Timestamp> modified) const;
  http::Response answer(std::string json, std::optional<Timestamp> modified) const;
  http::Response answer(Writer& json) const { return answer(json.take(), now); }
  // In the form that the client accepts.
  http::Response refuse(const Refusal& refusal) const;
  void add_version_headers(http::Response& response, bool varies) const;

  const http::Request& request;
  const ApiSettings& settings;
  const std::string id;
  const Timestamp now;
  // What stood for each `{...}` of the route.
  std::vector<std::string> arguments;
  // A search calls it every few milliseconds, to give other searches their turn.
  std::function<void()> pause = [] {};

 private:
  std::optional<int> minor_;
  std::optional<JsonParser> parser_;
};

http::Response json_response(std::string json);
inline http::Response no_content() { return {204}; }

// The Accept header, with JSON for a client that has no preference.
std::string_view accept_of(const http::Request& request);

}  // namespace berth::placement
