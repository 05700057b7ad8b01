#include "console/routes.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "document/utf8.h"
#include "http/url.h"

namespace berth::console {
namespace {

kube::what_if::DrainFlags drain_flags_of(const Call& call) {
  kube::what_if::DrainFlags flags;
  flags.force = call.has("force");
  flags.delete_emptydir_data = call.has("delete-emptydir-data");
  return flags;
}

std::size_t count_in(const Call& call, std::string_view name) {
  return std::max<std::int64_t>(parse_integer(call.parameter(name).value_or("")).value_or(0), 0);
}

std::vector<std::string> words_in(const Call& call, std::string_view name) {
  const std::string given = call.parameter(name).value_or("");
  return absl::StrSplit(given, absl::ByAnyChar(" ,"), absl::SkipEmpty());
}

constexpr auto kRoutes = std::to_array<Route>({
    {"map", [](Answers& it, Writer& out, const Call& call) { it.map(out, call.parameter("by")); }},
    {"findings", [](Answers& it, Writer& out, const Call&) { it.findings(out); }, true},
    {"pending", [](Answers& it, Writer& out, const Call&) { it.pending(out); }, true},
    {"node", [](Answers& it, Writer& out, const Call& call) { it.node(out, call.name()); }},
    {"drain",
     [](Answers& it, Writer& out, const Call& call) {
       it.drain(out, call.name(), drain_flags_of(call), call.has("wide"));
     }},
    {"pod", [](Answers& it, Writer& out, const Call& call) { it.pod(out, call.name()); }},
    {"group", [](Answers& it, Writer& out,
                 const Call& call) { it.group(out, call.name(), call.has("wide")); }},
    {"search",
     [](Answers& it, Writer& out, const Call& call) {
       it.search(out, call.name(), count_in(call, "from"), count_in(call, "most"));
     }},
});

constexpr auto kTrialRoutes = std::to_array<TrialRoute>({
    {"check",
     [](Trial& it, Writer& out, const Call& call) {
       it.check(out, call.request.body, words_in(call, "allow"));
     },
     "POST"},
    {"outage",
     [](Trial& it, Writer& out, const Call& call) {
       it.outage(out, call.parameter("by").value_or(kube::kZoneLabel.str()), call.has("wide"));
     }},
    {"rollout", [](Trial& it, Writer& out,
                   const Call& call) { it.rollout(out, call.name(), call.has("wide")); }},
    {"upgrade",
     [](Trial& it, Writer& out, const Call& call) {
       const auto shares =
           kube::what_if::UpgradeShares::parse(call.parameter("max-surge").value_or("1"),
                                               call.parameter("max-unavailable").value_or("0"));
       it.upgrade(out, call.parameter("selector").value_or(""), shares, drain_flags_of(call),
                  call.has("wide"));
     }},
});

template <typename Routes>
const typename Routes::value_type* find_in(const Routes& routes, std::string_view question) {
  const auto* const found = std::ranges::find(routes, question, &Routes::value_type::question);
  return found != routes.end() ? found : nullptr;
}

}  // namespace

std::optional<std::string> Call::parameter(std::string_view name) const {
  for (http::Parameter& each : http::parse_query(request.query())) {
    if (each.name != name) continue;
    if (!is_utf8(each.value)) throw InputError("a parameter is not UTF-8");
    return std::move(each.value);
  }
  return std::nullopt;
}

std::string Call::name() const {
  if (std::optional<std::string> given = parameter("name"); given && !given->empty()) return *given;
  throw InputError("the parameter `name` is missing");
}

bool Call::has(std::string_view flag) const {
  const std::string given = parameter(flag).value_or("false");
  if (given.empty() || given == "true" || given == "false") return given != "false";
  throw InputError(fmt::format("{}: \"{}\" is neither true nor false", flag, given));
}

const Route* find_route(std::string_view question) { return find_in(kRoutes, question); }

const TrialRoute* find_trial_route(std::string_view question) {
  return find_in(kTrialRoutes, question);
}

}  // namespace berth::console
