#include "console/console.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "console/assets.h"
#include "document/utf8.h"

namespace berth::console {
namespace {

// What a route has to go by.
struct Call {
  const http::Request& request;

  std::optional<std::string> parameter(std::string_view name) const {
    for (http::Parameter& each : http::parse_query(request.query())) {
      if (each.name != name) continue;
      if (!is_utf8(each.value)) throw InputError("a parameter is not UTF-8");
      return std::move(each.value);
    }
    return std::nullopt;
  }
  std::string name() const {
    if (std::optional<std::string> given = parameter("name"); given && !given->empty()) {
      return *given;
    }
    throw InputError("the parameter `name` is missing");
  }
};

struct Route {
  std::string_view question;
  void (*answer)(Answers&, Writer&, const Call&);
  // Whether it depends on nothing but the edition, and is worth keeping.
  bool kept = false;
  std::string_view method = "GET";
};

constexpr auto kRoutes = std::to_array<Route>({
    {"map", [](Answers& it, Writer& out, const Call& call) { it.map(out, call.parameter("by")); }},
    {"findings", [](Answers& it, Writer& out, const Call&) { it.findings(out); }, true},
    {"pending", [](Answers& it, Writer& out, const Call&) { it.pending(out); }, true},
    {"node", [](Answers& it, Writer& out, const Call& call) { it.node(out, call.name()); }},
    {"drain", [](Answers& it, Writer& out, const Call& call) { it.drain(out, call.name()); }},
    {"pod", [](Answers& it, Writer& out, const Call& call) { it.pod(out, call.name()); }},
    {"search", [](Answers& it, Writer& out, const Call& call) { it.search(out, call.name()); }},
    {"fit", [](Answers& it, Writer& out, const Call& call) { it.fit(out, call.request.body); },
     false, "POST"},
});

template <typename Fields>
http::Response json_reply(int status, Fields fields) {
  Writer writer;
  writer.object([&] { fields(writer); });
  return {status, {{"Content-Type", "application/json"}}, writer.take()};
}

http::Response refusal(int status, std::string_view why) {
  return json_reply(status, [&](Writer& writer) { writer.field("error", why); });
}

http::Response only_by(std::string_view method) {
  http::Response response = refusal(405, "the console is read-only");
  response.headers.add("Allow", method);
  return response;
}

http::Response status_reply(const Feed::Status& status) {
  constexpr std::array kStates{"fixed", "loading", "live", "stale"};
  return json_reply(200, [&](Writer& writer) {
    writer.field("state", kStates[static_cast<std::size_t>(status.state)])
        .field("source", status.source)
        .field("trouble", status.trouble)
        .field("edition", static_cast<std::int64_t>(status.edition));
  });
}

http::Response asset_reply(std::string_view path) {
  static const std::map<std::string_view, std::string> media_types{
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string_view wanted = path == "/" ? "/index.html" : path;
  for (const auto& [name, content] : assets()) {
    if (wanted != "/" + std::string(name)) continue;
    return {200,
            {{"Content-Type", media_types.at(name.substr(name.rfind('.')))}},
            std::string(content)};
  }
  return refusal(404, "there is no such page");
}

}  // namespace

Console::Console(Feed& feed, Settings settings, Gate gate)
    : feed_(feed), settings_(std::move(settings)), gate_(std::move(gate)) {
  if (feed_.status().state == Feed::State::kFixed) answers_as_of({});
}

http::Response Console::handle(const http::Request& request) {
  http::Response response = dispatch(request);
  // The browser then loads nothing from elsewhere, and lets no script turn text into markup.
  response.headers.add("Content-Security-Policy",
                       "default-src 'self'; base-uri 'none'; form-action 'none'; "
                       "frame-ancestors 'none'; require-trusted-types-for 'script'");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add("Cache-Control", "no-store");
  return response;
}

http::Response Console::dispatch(const http::Request& request) {
  constexpr std::string_view kApi = "/api/";
  if (!gate_.knows_host(request)) {
    return refusal(403, "the console does not go by this host name. See its --allow-host");
  }
  const std::string_view path = request.path();
  // The page holds nothing of the cluster, and is what asks for the token.
  if (!path.starts_with(kApi)) {
    return request.method == "GET" || request.method == "HEAD" ? asset_reply(path) : only_by("GET");
  }
  if (is_cross_origin(request)) return refusal(403, "the console answers only its own page");
  if (!gate_.has_token(request)) {
    http::Response response = refusal(401, "the token is missing or wrong");
    response.headers.add("WWW-Authenticate", "Bearer");
    return response;
  }
  try {
    return ask(path.substr(kApi.size()), request);
  } catch (const InputError& error) {
    return refusal(400, error.what());
  }
}

http::Response Console::ask(std::string_view question, const http::Request& request) {
  const Feed::Status status = feed_.status();
  if (question == "status") return request.method == "GET" ? status_reply(status) : only_by("GET");
  const auto* route = std::ranges::find(kRoutes, question, &Route::question);
  if (route == kRoutes.end()) return refusal(404, "there is no such route");
  if (request.method != route->method) return only_by(route->method);
  if (status.state == Feed::State::kLoading) return refusal(503, "the cluster is still being read");

  // A busy cluster changes between any two requests. So the page names the edition that it last
  // heard of, and its requests for one view share one set of books.
  const Call call{request};
  const std::optional<std::int64_t> heard = parse_integer(call.parameter("edition").value_or(""));
  const std::scoped_lock lock(mutex_);
  Answers& answers =
      answers_as_of(heard ? std::min(Edition{*heard}, status.edition) : status.edition);
  if (const auto found = kept_.find(route->question); found != kept_.end()) return found->second;
  http::Response reply =
      json_reply(200, [&](Writer& writer) { route->answer(answers, writer, call); });
  if (route->kept) kept_.emplace(route->question, reply);
  return reply;
}

Answers& Console::answers_as_of(Edition wanted) {
  if (!answers_ || edition_ < wanted) {
    answers_.reset();
    kept_.clear();
    edition_ = feed_.status().edition;
    answers_.emplace(feed_.read(), settings_);
  }
  return *answers_;
}

}  // namespace berth::console
