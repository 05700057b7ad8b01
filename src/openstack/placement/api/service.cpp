#include "openstack/placement/api/service.h"

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "openstack/placement/api/routes.h"
#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

// A proxy in front may have taken the prefix off already.
std::string path_within(const http::Request& request, std::string_view prefix) {
  std::string_view path = request.path();
  if (path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/')) {
    path.remove_prefix(prefix.size());
  }
  std::string decoded = http::percent_decode(path);
  // No route or name has other bytes than ASCII, and an error that quotes them must be UTF-8.
  std::ranges::replace_if(decoded, [](char byte) { return (byte & 0x80) != 0; }, '?');
  return decoded.empty() ? "/" : decoded;
}

http::Response versions(const Call& call) {
  if (call.request.method != "GET") throw wrong_method(call, "GET");
  return call.answer(
      fmt::format(R"({{"versions":[{{"id":"v1.0","max_version":"1.{}","min_version":"1.0",)"
                  R"("status":"CURRENT","links":[{{"rel":"self","href":""}}]}}]}})",
                  kNewestVersion),
      call.now);
}

void allow_origin(const Call& call, http::Response& response) {
  const auto& allowed = call.settings.allowed_origins;
  const std::optional<std::string_view> origin = call.request.headers.find("Origin");
  if (!origin || std::ranges::count(allowed, *origin) + std::ranges::count(allowed, "*") == 0) {
    return;
  }
  response.headers.add("Access-Control-Allow-Origin", *origin);
  response.headers.add("Access-Control-Expose-Headers",
                       "OpenStack-API-Version,X-OpenStack-Request-Id,Location");
  response.headers.add("Vary", "Origin");
  if (call.request.method != "OPTIONS") return;
  response.headers.add("Access-Control-Allow-Methods", "GET,PUT,POST,DELETE");
  if (const auto asked = call.request.headers.find("Access-Control-Request-Headers")) {
    response.headers.add("Access-Control-Allow-Headers", *asked);
  }
}

bool is_preflight(const http::Request& request, const ApiSettings& settings) {
  return request.method == "OPTIONS" && !settings.allowed_origins.empty();
}

// The id under which the caller, such as Nova, logs the same work.
std::string_view global_id(const http::Request& request) {
  const std::string_view id = request.headers.find("X-OpenStack-Request-Id").value_or("");
  return id.starts_with("req-") && Uuid::parse(id.substr(4)) ? id : "-";
}

}  // namespace

Service::Service(Store& store, ApiSettings settings, std::unique_ptr<Authenticator> authenticator)
    : store_(store),
      settings_(std::move(settings)),
      authenticator_(std::move(authenticator)),
      searches_(std::max(2U, std::thread::hardware_concurrency()) - 1),
      requests_(metrics_.counter("berth_placement_requests_total", "Requests answered.")),
      durations_(metrics_.histogram("berth_placement_request_duration_seconds",
                                    "Time from a whole request to its answer.",
                                    {0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5})),
      records_(metrics_.gauge("berth_placement_records", "Providers and consumers.")),
      database_up_(metrics_.gauge("berth_placement_database_up",
                                  "Whether the database answers and takes writes.")) {}

http::Response Service::handle(const http::Request& request) {
  return *serve(request, Part::kWhole);
}

http::Guard Service::guard() {
  return {.lane = [this](const http::Request& head) { return lane(head); },
          .screen = [this](const http::Request& head) { return serve(head, Part::kHead); }};
}

http::Lane Service::lane(const http::Request& head) {
  using Acquaintance = Authenticator::Acquaintance;
  const std::string path = path_within(head, settings_.prefix);
  const Acquaintance caller = authenticator_->recognize(head);
  const bool is_open = path == "/" ||
                       (head.method == "GET" && (path == "/healthz" || path == "/metrics")) ||
                       is_preflight(head, settings_);
  if (is_open || caller == Acquaintance::kNoToken) return http::Lane::kAnonymous;
  if (caller == Acquaintance::kUnchecked) return http::Lane::kUnchecked;
  return is_search(path) ? http::Lane::kLong : http::Lane::kKnown;
}

std::optional<http::Response> Service::serve(const http::Request& request, Part part) {
  const auto start = std::chrono::steady_clock::now();
  Call call(request, settings_);
  Trace trace;
  std::optional<http::Response> answered = answer(call, part, trace);
  if (!answered) return std::nullopt;
  http::Response& response = *answered;
  response.headers.add("X-OpenStack-Request-Id", call.id);
  allow_origin(call, response);

  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  http::Labels labels{{"route", std::string(trace.route)}};
  durations_(labels, taken.count());
  labels.emplace("status", std::to_string(response.status));
  requests_(labels, 1);
  log(LogLevel::kInfo,
      fmt::format("[{} {} {}] {} \"{} {}\" {} {}B {:.1f}ms", global_id(request), call.id,
                  trace.user, request.peer, request.method, request.target, response.status,
                  response.body.size(), taken.count() * 1000));
  return answered;
}

std::optional<http::Response> Service::answer(Call& call, Part part, Trace& trace) try {
  std::optional<http::Response> response = dispatch(call, part, trace);
  if (response) call.add_version_headers(*response, true);
  return response;
} catch (const Refusal& refused) {
  return call.refuse(refused);
} catch (const SearchTooLarge& error) {
  return call.refuse(Refusal(400, error.what()).coded(code::kBadValue));
} catch (const ServerError& error) {
  // The cause names servers and accounts, and is for the operator alone.
  log(LogLevel::kWarning, fmt::format("[{}] {}", call.id, error.what()));
  return call.refuse({503, "The database or Keystone is out of reach. Try again."});
}

std::optional<http::Response> Service::dispatch(Call& call, Part part, Trace& trace) {
  const http::Request& request = call.request;
  const std::string path = path_within(request, settings_.prefix);
  if (is_preflight(request, settings_)) return http::Response{};
  if (request.method == "GET" && path == "/metrics") return scrape();
  if (request.method == "GET" && path == "/healthz") {
    store_.check_health();
    return http::text_response(200, "ok\n");
  }

  const openstack::Identity caller =
      path == "/" ? openstack::Identity{"-"}
                  : authenticator_->identify(request, settings_.prefix + path);
  trace.user = caller.user;
  call.negotiate_version();
  const bool has_body = part == Part::kHead || !request.body.empty();
  if (has_body && request.headers.find("Content-Type").value_or("").empty()) {
    throw Refusal(400, "content-type header required when content-length > 0").without_vary();
  }
  if (path == "/") return versions(call);

  const Route& route = find_route(call, path);
  trace.route = route.rule;
  check_media(call, route.media);
  settings_.policy.authorize(caller, route.rule, request);
  return part == Part::kHead ? std::nullopt : std::optional(follow(route, call));
}

http::Response Service::follow(const Route& route, Call& call) {
  http::Response response;
  if (const Search* search = std::get_if<Search>(&route.handler)) {
    const std::shared_ptr<const Cloud> cloud = store_.snapshot();
    Turns::Turn turn(searches_);
    call.pause = [&turn] { turn.yield(); };
    response = search->read(call, *cloud);
  } else if (Read* const* look = std::get_if<Read*>(&route.handler)) {
    store_.read([&](const Cloud& cloud) { response = (*look)(call, cloud); });
  } else {
    store_.write([&](const Cloud& cloud) {
      Draft draft(cloud, call.now);
      response = std::get<Write*>(route.handler)(call, draft);
      return std::move(draft).finish();
    });
  }
  return response;
}

http::Response Service::scrape() {
  try {
    store_.read([this](const Cloud& cloud) {
      records_({{"kind", "provider"}}, static_cast<double>(cloud.providers().size()));
      records_({{"kind", "consumer"}}, static_cast<double>(cloud.consumer_count()));
    });
    store_.check_health();
    database_up_({}, 1);
  } catch (const ServerError&) {
    database_up_({}, 0);
  }
  return metrics_.scrape();
}

void check_standard_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (is_well_formed(name) && !name.starts_with("CUSTOM_") && name.size() <= kLongestName) {
      continue;
    }
    throw InputError(fmt::format(
        "'{}' cannot be a standard name: those are A-Z, 0-9 and _, and do not start with CUSTOM_",
        name));
  }
}

void add_standard_names(Store& store, Vocabulary vocabulary,
                        const std::vector<std::string>& names) {
  check_standard_names(names);
  store.write([&](const Cloud& cloud) {
    Change change;
    for (const std::string& name : names) {
      if (!cloud.knows(vocabulary, Symbol(name))) change.names[{vocabulary, Symbol(name)}] = true;
    }
    return change;
  });
}

}  // namespace berth::placement
