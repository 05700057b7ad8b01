#include "kube/client/custom_lists.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace berth::kube {
namespace {

// A page of the server's discovery. Null if it has none there.
Value discover(ApiClient& client, const std::string& path, JsonParser& parser) {
  const http::Response response = client.send({.path = path});
  if (response.status == 404) return {};
  if (!succeeded(response)) {
    throw ApiError(response.status,
                   fmt::format("cannot read {}: {}", path, complaint_of(response)));
  }
  try {
    return parser.parse(response.body);
  } catch (const SyntaxError&) {
    throw ApiError(ApiError::kGarbled, fmt::format("the answer for {} is not JSON", path));
  }
}

class CustomLister {
 public:
  CustomLister(ApiClient& client, const CustomKinds& kinds, const CustomVisitor& visit)
      : client_(client), kinds_(kinds), visit_(visit) {}

  // Asking for a list outright would not do: a server forbids even those that it lacks.
  std::vector<std::string> run() && {
    attempt("custom resource", [&] {
      JsonParser parser;
      for (const Value group : discover(client_, "/apis", parser)["groups"].items()) {
        list_group(group);
      }
    });
    return std::move(warnings_);
  }

 private:
  // An operator's conversion webhook may be down while all else is well.
  template <typename Action>
  void attempt(std::string_view what, Action action) {
    try {
      action();
    } catch (const ApiError& error) {
      if (error.status == 404) return;
      warnings_.push_back(fmt::format("no {} was read: {}", what, error.what()));
    }
  }

  void list_group(Value group) {
    const std::string_view name = group["name"].string();
    const auto is_wanted = [&](const CustomKind& kind) {
      return kind.group == name && !kind.reads.empty();
    };
    if (std::ranges::none_of(kinds_.all(), is_wanted)) return;
    // The server gives the version that it prefers first.
    for (const Value version : group["versions"].items()) {
      const std::string_view api_version = version["groupVersion"].string();
      attempt(fmt::format("object of {}", api_version), [&] { list_version(name, api_version); });
    }
  }

  void list_version(std::string_view group, std::string_view api_version) {
    JsonParser parser;
    const Value page = discover(client_, fmt::format("/apis/{}", api_version), parser);
    for (const Value resource : page["resources"].items()) {
      const std::string_view plural = resource["name"].string();
      const CustomKind* kind = kinds_.find(group, resource["kind"].string());
      const bool is_subresource = plural.find('/') != std::string_view::npos;
      if (kind == nullptr || kind->reads.empty() || is_subresource) continue;
      if (!listed_.insert(kind).second) continue;
      attempt(kind->name, [&] {
        client_.list({.name = kind->name, .api_version = api_version, .resource = plural}, "",
                     [&](Value object) { visit_(*kind, object); });
      });
    }
  }

  ApiClient& client_;
  const CustomKinds& kinds_;
  const CustomVisitor& visit_;
  std::set<const CustomKind*> listed_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> list_custom_resources(ApiClient& client, const CustomKinds& kinds,
                                               const CustomVisitor& visit) {
  return CustomLister(client, kinds, visit).run();
}

}  // namespace berth::kube
