#include "console/console.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "console/assets.h"

namespace berth::console {
namespace {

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

http::Response status_reply(const Feed::Status& status, std::int64_t progress) {
  constexpr std::array kStates{"fixed", "loading", "live", "stale"};
  return json_reply(200, [&](Writer& writer) {
    writer.field("state", kStates[static_cast<std::size_t>(status.state)])
        .field("source", status.source)
        .field("trouble", status.trouble)
        .field("edition", static_cast<std::int64_t>(status.edition));
    writer.field_or_null("lastSeen", status.last_seen ? to_string(*status.last_seen) : "");
    writer.field("hasJournal", status.has_journal).field("progress", progress);
  });
}

http::Response asset_reply(std::string_view path) {
  static const std::map<std::string_view, std::string> media_types{
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string_view wanted = path.empty() ? "index.html" : path;
  for (const auto& [name, content] : assets()) {
    if (wanted != name) continue;
    return {200,
            {{"Content-Type", media_types.at(name.substr(name.rfind('.')))}},
            std::string(content)};
  }
  return refusal(404, "there is no such page");
}

}  // namespace

Console::Console(Feed& feed, Settings settings, const Gate& gate, std::string root)
    : feed_(feed), settings_(std::move(settings)), gate_(gate), root_(std::move(root)) {}

std::vector<kube::Unchecked> Console::load() {
  const std::scoped_lock lock(mutex_);
  const Books& books = books_as_of({});
  kube::Input input = books.input();
  std::vector<kube::Unchecked> gaps = input.unchecked;
  answers_.emplace(books, std::move(input), settings_);
  return gaps;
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
  constexpr std::string_view kApi = "api/";
  if (!gate_.knows_host(request)) {
    return refusal(403, "the console does not go by this host name. See its --allow-host");
  }
  if (!request.path().starts_with(root_)) return {302, {{"Location", root_}}, ""};
  const std::string_view path = request.path().substr(root_.size());
  // The page holds nothing of the cluster, and is what asks for the token.
  if (!path.starts_with(kApi)) {
    return request.method == "GET" || request.method == "HEAD" ? asset_reply(path) : only_by("GET");
  }
  if (is_cross_origin(request)) return refusal(403, "the console answers only its own page");
  try {
    if (const std::optional<Gate::Refusal> refused = gate_.turn_away(request)) {
      http::Response response = refusal(refused->status, refused->why);
      response.headers.add("WWW-Authenticate", "Bearer");
      return response;
    }
    return ask(path.substr(kApi.size()), request);
  } catch (const InputError& error) {
    return refusal(400, error.what());
  } catch (const ServerError& error) {
    return refusal(503, error.what());
  }
}

http::Response Console::ask(std::string_view question, const http::Request& request) {
  const Feed::Status status = feed_.status();
  const Route* const route = find_route(question);
  const TrialRoute* const trial = find_trial_route(question);
  if (route == nullptr && trial == nullptr && question != "status" && question != "journal") {
    return refusal(404, "there is no such route");
  }
  const std::string_view method = trial != nullptr ? trial->method : "GET";
  if (request.method != method) return only_by(method);
  if (question == "status") return status_reply(status, progress_);
  if (status.state == Feed::State::kLoading) return refusal(503, "the cluster is still being read");
  const Call call{request};
  if (question == "journal") {
    return {200, {{"Content-Type", "application/json"}}, feed_.decisions(call.name())};
  }

  // A busy cluster changes between any two requests. So the page names the edition that it last
  // heard of, and its requests for one view share one set of books.
  const std::optional<std::int64_t> heard = parse_integer(call.parameter("edition").value_or(""));
  const Edition wanted = heard ? std::min(Edition{*heard}, status.edition) : status.edition;
  if (trial != nullptr) return try_out(*trial, call, wanted);
  const std::scoped_lock lock(mutex_);
  Answers& answers = answers_as_of(wanted);
  if (const auto found = kept_.find(route->question); found != kept_.end()) return found->second;
  http::Response reply =
      json_reply(200, [&](Writer& writer) { route->answer(answers, writer, call); });
  if (route->kept) kept_.emplace(route->question, reply);
  return reply;
}

http::Response Console::try_out(const TrialRoute& route, const Call& call, Edition wanted) {
  const std::scoped_lock alone(trial_mutex_);
  progress_ = 0;
  std::unique_lock lock(mutex_);
  Trial trial(books_as_of(wanted), settings_, progress_);
  lock.unlock();
  return json_reply(200, [&](Writer& writer) { route.answer(trial, writer, call); });
}

const Books& Console::books_as_of(Edition wanted) {
  if (!books_ || edition_ < wanted) {
    answers_.reset();
    books_.reset();
    kept_.clear();
    edition_ = feed_.status().edition;
    books_ = feed_.read();
  }
  return *books_;
}

Answers& Console::answers_as_of(Edition wanted) {
  const Books& books = books_as_of(wanted);
  if (!answers_) answers_.emplace(books, books.input(), settings_);
  return *answers_;
}

}  // namespace berth::console
