#include "openstack/placement/api/call.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "document/utf8.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/settings.h"

namespace berth::placement {
namespace {

struct StatusText {
  int status;
  std::string_view title;
  std::string_view explanation;
};

constexpr std::array<StatusText, 9> kStatusTexts{{
    {400, "Bad Request",
     "The server could not comply with the request since it is either malformed or otherwise "
     "incorrect."},
    {401, "Unauthorized", "The request you have made requires authentication."},
    {403, "Forbidden", "Access was denied to this resource."},
    {404, "Not Found", "The resource could not be found."},
    {405, "Method Not Allowed", ""},
    {406, "Not Acceptable", "The resource could not be generated that was acceptable."},
    {409, "Conflict", "There was a conflict when trying to complete your request."},
    {415, "Unsupported Media Type", "The request media type is not supported by this server."},
    {503, "Service Unavailable", "The server is currently unavailable."},
}};

std::string html_escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return safe;
}

std::string http_date(Timestamp time) {
  const auto seconds = static_cast<std::time_t>(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT",
                                     gmtime_r(&seconds, &parts))};
}

// The header may name versions of several services. The last for Placement counts.
std::string_view version_asked(const http::Request& request) {
  std::string_view asked = "1.0";
  for (const std::string_view entry :
       openstack::comma_separated(request.headers.find("OpenStack-API-Version").value_or(""))) {
    const std::size_t gap = entry.find_first_of(" \t");
    if (gap != entry.npos && openstack::lower_case(entry.substr(0, gap)) == "placement") {
      asked = trim(entry.substr(gap));
    }
  }
  return asked;
}

}  // namespace

http::Response json_response(std::string json) {
  return {200, {{"Content-Type", "application/json"}}, std::move(json)};
}

std::string_view accept_of(const http::Request& request) {
  const std::string_view accept = request.headers.find("Accept").value_or("");
  return accept.empty() || accept == "*/*" ? "application/json" : accept;
}

Call::Call(const http::Request& sent, const ApiSettings& configured)
    : request(sent),
      settings(configured),
      id(fmt::format("req-{}", Uuid::random().str())),
      now(Timestamp{std::time(nullptr)}) {}

void Call::negotiate_version() {
  const std::string_view asked = version_asked(request);
  if (asked == "latest") {
    minor_ = kNewestVersion;
    return;
  }
  const std::size_t dot = asked.find('.');
  const auto major = parse_integer(asked.substr(0, dot));
  const auto minor = dot == asked.npos ? std::nullopt : parse_integer(asked.substr(dot + 1));
  if (!major || !minor) {
    throw refusal(400, "Invalid microversion: invalid version string: {}", asked);
  }
  if (major != 1 || minor < 0 || minor > kNewestVersion) {
    throw refusal(406, "Invalid microversion: Unacceptable version header: {}", asked);
  }
  minor_ = static_cast<int>(*minor);
}

Value Call::json() try {
  return parser_.emplace().parse(request.body);
} catch (const SyntaxError& error) {
  throw refusal(400, "Malformed JSON: {}", error.what());
}

std::string Call::link(std::string_view path) const { return settings.prefix + std::string(path); }

void Call::locate(http::Response& response, std::string_view path) const {
  const auto forwarded = [this](std::string_view name) {
    const auto value = settings.trust_proxy ? request.headers.find(name) : std::nullopt;
    return value ? std::optional(openstack::comma_separated(*value).front()) : std::nullopt;
  };
  const std::string_view scheme =
      forwarded("X-Forwarded-Proto").value_or(settings.tls ? "https" : "http");
  const std::string_view host =
      forwarded("X-Forwarded-Host").value_or(request.headers.find("Host").value_or(""));
  response.headers.add(
      "Location", host.empty() ? link(path) : fmt::format("{}://{}{}", scheme, host, link(path)));
}

void Call::stamp(http::Response& response, std::optional<Timestamp> modified) const {
  if (!since(15)) return;
  response.headers.add("Cache-Control", "no-cache");
  if (modified) response.headers.add("Last-Modified", http_date(*modified));
}

http::Response Call::answer(std::string json, std::optional<Timestamp> modified) const {
  http::Response response = json_response(std::move(json));
  stamp(response, modified);
  return response;
}

void Call::add_version_headers(http::Response& response, bool varies) const {
  if (!minor_) return;
  response.headers.add("OpenStack-API-Version", fmt::format("placement 1.{}", *minor_));
  if (varies) response.headers.add("Vary", "openstack-api-version");
}

http::Response Call::refuse(const Refusal& refusal) const {
  const StatusText& text = *std::ranges::find(kStatusTexts, refusal.status, &StatusText::status);
  // The `openstack` client prints the last line.
  std::string detail = fmt::format("{}\n\n {}  ", text.explanation, printable(refusal.what()));
  // It may quote a header, which can hold any bytes.
  if (!is_utf8(detail)) {
    std::ranges::replace_if(detail, [](char byte) { return (byte & 0x80) != 0; }, '?');
  }
  const double html = http::acceptance(accept_of(request), "text/html");
  const double json = http::acceptance(accept_of(request), "application/json");
  http::Response response{refusal.status, refusal.headers};
  if (json > html) {
    Writer out;
    out.begin_object().key("errors").begin_array().object([&] {
      out.field("status", refusal.status).field("title", text.title).field("detail", detail);
      if (since(23)) out.field("code", refusal.code);
      out.field("request_id", id);
      if (refusal.status == 406 && !minor_) {
        out.field("max_version", fmt::format("1.{}", kNewestVersion)).field("min_version", "1.0");
      }
    });
    response.body = out.end_array().end_object().take();
    response.headers.add("Content-Type", "application/json");
  } else if (html > 0) {
    response.body =
        fmt::format("<!DOCTYPE html>\n<title>{0} {1}</title>\n<h1>{0} {1}</h1>\n<p>{2}\n",
                    refusal.status, text.title, html_escaped(detail));
    response.headers.add("Content-Type", "text/html; charset=UTF-8");
  } else {
    response.body = fmt::format("{} {}\n\n{}\n", refusal.status, text.title, detail);
    response.headers.add("Content-Type", "text/plain; charset=UTF-8");
  }
  add_version_headers(response, refusal.varies);
  return response;
}

}  // namespace berth::placement
