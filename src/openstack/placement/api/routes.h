#pragma once

#include <string_view>
#include <variant>

#include "openstack/placement/api/handlers.h"

namespace berth::placement {

// What a route checks before its handler runs.
enum class Media : std::uint8_t { kAny, kGivesJson, kTakesJson };

// A read that may take long. It is given a snapshot.
struct Search {
  Read* read;

  bool operator==(const Search&) const = default;
};

struct Route {
  std::string_view method;
  std::string_view path;
  std::string_view rule;  // Its name in Placement's policy, after `placement:`.
  Media media;
  std::variant<Read*, Write*, Search> handler;
  int since = 0;  // Of two routes that a version has, the first counts.
};

inline constexpr std::string_view kProjectUsagesRule = "usages";
inline constexpr std::string_view kReshapeRule = "reshaper:reshape";

// Also fills in the call's arguments. Throws Refusal if the version has no such route.
const Route& find_route(Call& call, std::string_view path);

bool is_search(std::string_view path);

void check_media(const Call& call, Media media);

// For a path that does not take the call's method.
Refusal wrong_method(const Call& call, std::string_view allowed);

}  // namespace berth::placement
