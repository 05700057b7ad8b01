#include "kube/live/guard/registration.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/crypto.h>

#include "base/log.h"
#include "kube/live/writes.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr Kind kWebhooks{"ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1",
                         "validatingwebhookconfigurations", false, nullptr};
constexpr const char* kGuardName = "berth-guard";
constexpr const char* kLeaderKey = "berth/leader";
constexpr std::array kWebhookNames{"bindings.guard.berth", "pods.guard.berth"};
constexpr std::string_view kPathStart = "/guard/";
constexpr std::size_t kSecretBytes = 24;
constexpr std::size_t kPathLength = kPathStart.size() + 2 * kSecretBytes;

// The part of a path or a URL that has the secret. Empty if there is none.
std::string_view secret_path_in(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), kPathLength));
  return text.size() == kPathLength && text.starts_with(kPathStart) ? text : std::string_view();
}

Value client_config_in(Value stored) {
  for (const Value webhook : stored["webhooks"].items()) {
    if (webhook["name"].string() == kWebhookNames.front()) return webhook["clientConfig"];
  }
  return {};
}

void write_rule(Writer& body, std::initializer_list<const char*> resources) {
  body.key("rules").begin_array().object([&] {
    body.array("apiGroups", std::array{""}).array("apiVersions", std::array{"v1"});
    body.array("operations", std::array{"CREATE"}).array("resources", resources);
  });
  body.end_array();
}

// Without an expression, every request matches.
void write_match(Writer& body, const std::string& expression) {
  body.key("matchConditions");
  if (expression.empty()) {
    body.null();
    return;
  }
  body.begin_array().object(
      [&] { body.field("name", "takes-room").field("expression", expression); });
  body.end_array();
}

}  // namespace

GuardAddress::GuardAddress(std::string_view given_url, Symbol service_namespace)
    : url(given_url.substr(0, given_url.find_last_not_of('/') + 1)),
      ns(std::move(service_namespace)) {
  constexpr std::string_view kScheme = "https://";
  if (given_url.empty()) {
    host = fmt::format("{}.{}.svc", kGuardName, ns.str());
    return;
  }
  if (!url.starts_with(kScheme) || url.find_first_of("?#@ ,") != std::string::npos) {
    throw InputError("--guard-url must be like https://HOST:PORT, without a user or a query");
  }
  const std::string authority = url.substr(0, url.find('/', kScheme.size())).substr(kScheme.size());
  const bool has_port = authority.find(':', authority.rfind(']') + 1) != std::string::npos;
  host = http::parse_address(has_port ? authority : authority + ":443").host;
  if (host.empty() || authority.starts_with(':')) throw InputError("--guard-url has no host");
}

Registration::Registration(Settings settings, const Access& access, std::function<bool()> leads,
                           Meters& meters)
    : settings_(std::move(settings)),
      leads_(std::move(leads)),
      meters_(meters),
      client_(access, 10s),
      certificate_(settings_.address.host, settings_.certificate_file, wall_time()),
      thread_([this](const std::stop_token& stop) { keep(stop); }) {}

bool Registration::is_secret(std::string_view path) const {
  const std::string_view given = secret_path_in(path);
  const std::lock_guard lock(mutex_);
  return !given.empty() && !path_.empty() &&
         CRYPTO_memcmp(given.data(), path_.data(), kPathLength) == 0;
}

Registration::Route Registration::route_to_leader() const {
  const std::lock_guard lock(mutex_);
  return route_;
}

http::KeyPair Registration::own_certificate() const {
  const std::lock_guard lock(mutex_);
  return certificate_.own();
}

void Registration::keep(const std::stop_token& stop) {
  std::string logged;
  bool led = false;
  Clock::time_point next;
  do {
    const bool leads = leads_();
    if (std::exchange(led, leads) != leads) {
      written_.clear();
    } else if (Clock::now() < next) {
      continue;
    }
    next = Clock::now() + 1s;
    try {
      attempt(leads, stop);
      logged.clear();
    } catch (const std::runtime_error& error) {
      meters_.guard_registered({}, 0);
      // The server may quote what it was sent.
      std::string why = error.what();
      why = why.substr(0, why.find(kPathStart));
      if (std::exchange(logged, why) != why && !stop.stop_requested()) {
        log(LogLevel::kWarning,
            fmt::format("the guard may not be in force: cannot keep {}: {}", kGuardName, why));
      }
    }
  } while (sleep_for(20ms, stop));
}

// Each write names the version that it has read, so replicas cannot lose each other's certificates.
// A patch leaves alone what others have added, such as a namespaceSelector.
void Registration::attempt(bool leads, const std::stop_token& stop) {
  const std::string own_path = path_of(kWebhooks, {{}, Symbol(kGuardName)});
  const http::Response found = client_.send({.path = own_path}, stop);
  if (!succeeded(found) && found.status != 404) throw ServerError(complaint_of(found));
  JsonParser parser;
  const Value stored = succeeded(found) ? parser.parse(found.body) : Value();
  const Value config = client_config_in(stored);
  const std::string_view version = stored["metadata"]["resourceVersion"].string();
  std::string path(
      secret_path_in((config["url"] ? config["url"] : config["service"]["path"]).string()));
  std::string bundle;
  absl::Base64Unescape(std::string(config["caBundle"].string()), &bundle);
  if (path.empty() && !leads) return meters_.guard_registered({}, 0);
  if (path.empty()) path = std::string(kPathStart) + http::random_hex(kSecretBytes);
  note_leader(stored, bundle);

  std::unique_lock lock(mutex_);
  path_ = path;
  const std::string wanted = certificate_.tend(bundle, wall_time());
  lock.unlock();
  if (wanted == bundle && (!leads || version == written_)) return meters_.guard_registered({}, 1);

  const std::string body = json_object([&](Writer& out) {
    out.field("apiVersion", kWebhooks.api_version).field("kind", kWebhooks.name);
    out.key("metadata").object([&] {
      out.field("name", kGuardName).field("resourceVersion", version);
      if (leads) out.key("annotations").object([&] { out.field(kLeaderKey, settings_.direct); });
    });
    write_webhooks(out, leads ? path : "", wanted);
  });
  const http::Response answer = client_.send(stored ? Call{"PATCH", own_path, body, kStrategicPatch}
                                                    : Call{"POST", path_of(kWebhooks), body},
                                             stop);
  if (answer.status == 409) return;
  if (!succeeded(answer)) throw ServerError(complaint_of(answer));
  if (leads && written_.empty()) log(LogLevel::kInfo, "the guard is in force");
  written_ = version_in(answer);
  meters_.guard_registered({}, 1);
}

// An address that the replicas share may lead to any of them, so the leader says where it is.
void Registration::note_leader(Value stored, const std::string& bundle) {
  const Value config = client_config_in(stored);
  const Value service = config["service"];
  const std::string url =
      !service ? std::string(config["url"].string())
               : fmt::format("https://{}.{}.svc{}", service["name"].string(),
                             service["namespace"].string(), service["path"].string());
  const bool is_shared = service || url == settings_.address.url + std::string(secret_path_in(url));
  const std::string direct(is_shared ? stored["metadata"]["annotations"][kLeaderKey].string() : "");
  const std::string all = url + direct + bundle;
  if (std::exchange(routed_, all) == all) return;
  const auto client =
      std::make_shared<http::Client>(http::ClientOptions{.authorities = {.text = bundle},
                                                         .proxy = "",
                                                         .connect_to = direct,
                                                         .timeout = kTimeout - 200ms});
  const std::lock_guard lock(mutex_);
  route_ = {bundle.empty() ? "" : url, client};
}

// Without a path, it has only the bundle.
void Registration::write_webhooks(Writer& body, const std::string& path,
                                  const std::string& bundle) const {
  const GuardAddress& address = settings_.address;
  const auto write_target = [&] {
    body.field_or_null("url", address.url.empty() ? "" : address.url + path).key("service");
    if (!address.url.empty()) {
      body.null();
      return;
    }
    body.object([&] {
      body.field("namespace", address.ns.str()).field("name", kGuardName);
      body.field("port", 443).field("path", path);
    });
  };
  body.array("webhooks", kWebhookNames, [&](std::string_view name) {
    body.begin_object().field("name", name).key("clientConfig").object([&] {
      body.field("caBundle", absl::Base64Escape(bundle));
      if (!path.empty()) write_target();
    });
    if (path.empty()) {
      body.end_object();
      return;
    }
    body.field("failurePolicy", "Ignore").field("timeoutSeconds", kTimeout.count());
    body.field("sideEffects", "NoneOnDryRun").array("admissionReviewVersions", std::array{"v1"});
    if (name == kWebhookNames.front()) {
      write_rule(body, {"pods/binding", "bindings"});
      const std::string& own = settings_.signature;
      write_match(body,
                  own.empty()
                      ? ""
                      : "!has(request.options.fieldManager) || request.options.fieldManager != " +
                            Writer().value(own).take());
    } else {
      write_rule(body, {"pods"});
      write_match(body, "has(object.spec.nodeName)");
    }
    body.end_object();
  });
}

}  // namespace berth::kube
