#include "kube/live/doorkeeper.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "base/text.h"
#include "http/certificate.h"
#include "http/url.h"
#include "kube/live/writes.h"

namespace berth::kube {
namespace {

using User = Doorkeeper::User;

constexpr std::chrono::seconds kReviewTimeout{5};

std::string bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header(request.headers.find("Authorization").value_or(""));
  if (!absl::StartsWithIgnoreCase(header, std::string(kScheme))) return "";
  return std::string(trim(std::string_view(header).substr(kScheme.size())));
}

// Each line of a header is one value, with any commas in it.
User named_in(const http::Headers& headers, const Trust::Proxy& proxy) {
  const auto values_of = [&](const std::vector<std::string>& names) {
    std::vector<std::string> values;
    for (const std::string& wanted : names) {
      for (const auto& [name, value] : headers) {
        if (!value.empty() && absl::EqualsIgnoreCase(name, wanted)) values.push_back(value);
      }
    }
    return values;
  };
  const auto first_of = [&](const std::vector<std::string>& names) {
    const std::vector<std::string> values = values_of(names);
    return values.empty() ? "" : values.front();
  };
  User user{first_of(proxy.user_headers), first_of(proxy.uid_headers),
            values_of(proxy.group_headers)};
  for (const std::string& prefix : proxy.extra_prefixes) {
    for (const auto& [name, value] : headers) {
      if (!absl::StartsWithIgnoreCase(name, prefix)) continue;
      const std::string key = absl::AsciiStrToLower(name.substr(prefix.size()));
      user.extra[http::percent_decode(key)].push_back(value);
    }
  }
  return user;
}

User certified_user(const http::Request& request, const Trust& trust) {
  const std::vector<std::string>& allowed = trust.proxy.allowed_names;
  User user;
  const auto proxy = http::verify_client(request.client_certificates, trust.proxy_authorities);
  if (proxy && (allowed.empty() || std::ranges::count(allowed, proxy->common_name) != 0)) {
    user = named_in(request.headers, trust.proxy);
  }
  const auto own = http::verify_client(request.client_certificates, trust.client_authorities);
  if (user.name.empty() && own) user = {.name = own->common_name, .groups = own->organisations};
  if (user.name != "system:anonymous" &&
      std::ranges::count(user.groups, "system:unauthenticated") == 0) {
    user.groups.emplace_back("system:authenticated");
  }
  return user;
}

User decode_reviewed_user(Value fields) {
  User user{std::string(fields["username"].string()), std::string(fields["uid"].string())};
  for (const Value group : fields["groups"].items()) user.groups.emplace_back(group.string());
  for (const auto& [key, values] : fields["extra"].members()) {
    for (const Value value : values.items()) {
      user.extra[std::string(key)].emplace_back(value.string());
    }
  }
  return user;
}

template <typename Spec>
std::string review_with(Spec spec) {
  return json_object([&](Writer& body) { body.key("spec").object([&] { spec(body); }); });
}

// Returns the review's status.
Value submit_review(ApiClient& client, const std::string& path, const std::string& review,
                    JsonParser& parser) {
  const http::Response response = client.send({"POST", path, review});
  if (!succeeded(response)) throw ServerError(complaint_of(response));
  return parser.parse(response.body)["status"];
}

}  // namespace

Doorkeeper::Doorkeeper(Settings settings)
    : settings_(std::move(settings)),
      authentication_(settings_.authentication, kReviewTimeout),
      authorization_(settings_.authorization, kReviewTimeout),
      trust_(settings_.trust, authentication_) {}

int Doorkeeper::check(const http::Request& request) {
  const std::string_view path = request.path();
  const auto covers = [&](std::string_view open) {
    return open.ends_with('*') ? path.starts_with(open.substr(0, open.size() - 1)) : path == open;
  };
  if (std::ranges::any_of(settings_.open_paths, covers)) return 200;
  const User user = identify(request);
  if (user.name.empty()) return 401;
  return may_get(user, path) ? 200 : 403;
}

// Credentials that fail do not make a caller anonymous.
User Doorkeeper::identify(const http::Request& request) {
  const bool has_certificate = !request.client_certificates.empty();
  if (has_certificate) {
    if (User user = certified_user(request, trust_.current()); !user.name.empty()) return user;
  }
  if (const std::string token = bearer_token(request); !token.empty()) return review_token(token);
  if (has_certificate) return {};
  return {.name = "system:anonymous", .groups = {"system:unauthenticated"}};
}

User Doorkeeper::review_token(const std::string& token) {
  if (std::optional<User> known = tokens_.find(token)) return std::move(*known);
  JsonParser parser;
  const Value status =
      submit_review(authentication_, "/apis/authentication.k8s.io/v1/tokenreviews",
                    review_with([&](Writer& spec) { spec.field("token", token); }), parser);
  User user = status["authenticated"].boolean() ? decode_reviewed_user(status["user"]) : User();
  tokens_.keep(token, user, settings_.token_life);
  return user;
}

bool Doorkeeper::may_get(const User& user, std::string_view path) {
  // The API server allows them everything, and they may need to look while it is down.
  if (std::ranges::count(user.groups, "system:masters") != 0) return true;
  const std::string review = review_with([&](Writer& spec) {
    spec.field("user", user.name).field("uid", user.uid).array("groups", user.groups);
    spec.key("extra").object([&] {
      for (const auto& [key, values] : user.extra) spec.array(key, values);
    });
    spec.key("nonResourceAttributes").object([&] {
      spec.field("path", path).field("verb", "get");
    });
  });
  if (const std::optional<bool> known = permissions_.find(review)) return *known;
  JsonParser parser;
  const Value status = submit_review(
      authorization_, "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, parser);
  const bool is_allowed = status["allowed"].boolean();
  permissions_.keep(review, is_allowed,
                    is_allowed ? settings_.permission_life : settings_.denial_life);
  return is_allowed;
}

}  // namespace berth::kube
