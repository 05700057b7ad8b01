#include "kube/scheduler/extender.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/rules/arguments.h"

namespace berth::kube {
namespace {

// No message here may repeat the URL, which can hold a password.
void decode_url(Value prefix, Extender& extender) {
  std::string url(trim(prefix.string()));
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    prefix.fail("must start with http:// or https://");
  }
  const std::size_t start = url.find("://") + 3;
  if (const std::size_t at = url.rfind('@'); at != std::string::npos) {
    if (at > url.find_first_of("/?#", start)) {
      prefix.fail("has an @ after the host. In a password, write / ? # as %2F %3F %23");
    }
    extender.login = url.substr(start, at - start);
    url.erase(start, at + 1 - start);
  }
  if (url.size() == start || url[start] == '/') prefix.fail("names no host");
  extender.name = url.substr(0, url.find('?'));
  extender.url = url.substr(0, url.find_last_not_of('/') + 1);
}

Extender::Pem decode_pem(Value tls, const std::string& stem) {
  Extender::Pem pem;
  const Value data = tls[stem + "Data"];
  if (!absl::Base64Unescape(std::string(data.string()), &pem.text)) data.fail("not base64");
  if (pem.text.empty()) pem.file = tls[stem + "File"].string();
  return pem;
}

Extender::Tls decode_tls(Value config, bool enables_https) {
  expect_fields(config, {"insecure", "serverName", "certFile", "keyFile", "caFile", "certData",
                         "keyData", "caData"});
  Extender::Tls tls{decode_pem(config, "ca"), decode_pem(config, "cert"), decode_pem(config, "key"),
                    std::string(config["serverName"].string())};
  const auto is_given = [](const Extender::Pem& pem) {
    return !pem.file.empty() || !pem.text.empty();
  };
  const bool is_insecure = config["insecure"].boolean();
  if (is_insecure && is_given(tls.authorities)) {
    config["insecure"].fail("cannot go with a caFile or caData");
  }
  // These two quirks are kube-scheduler's, and configurations rely on the first.
  tls.is_verified = is_given(tls.authorities) || !(is_insecure || enables_https);
  if (!is_given(tls.certificate) || !is_given(tls.key)) tls.certificate = tls.key = {};
  return tls;
}

constexpr std::chrono::seconds kDefaultTimeout{5};

// Letters and digits, with `inner` allowed between them.
bool is_word(std::string_view text, std::string_view inner) {
  return !text.empty() && absl::ascii_isalnum(text.front()) && absl::ascii_isalnum(text.back()) &&
         std::ranges::all_of(text, [&](char letter) {
           return absl::ascii_isalnum(letter) || inner.find(letter) != std::string_view::npos;
         });
}

ResourceName decode_resource(Value name) {
  // A quota must be able to put "requests." before the domain.
  constexpr std::size_t kLongestDomain = 244;
  constexpr std::size_t kLongestName = 63;
  const ResourceName resource(name.string());
  const std::vector<std::string_view> parts = split(name.string(), "/");
  const auto is_label = [](std::string_view label) {
    return is_word(label, "-") && std::ranges::none_of(label, absl::ascii_isupper);
  };
  if (!is_extended(resource) || parts.size() != 2 || parts[0].starts_with("requests.") ||
      parts[0].size() > kLongestDomain || !std::ranges::all_of(split(parts[0], "."), is_label) ||
      parts[1].size() > kLongestName || !is_word(parts[1], "-_.")) {
    name.fail(
        fmt::format("\"{}\" is not an extended resource, such as example.com/gpu", name.string()));
  }
  return resource;
}

Extender decode_extender(Value fields, std::set<ResourceName>& all_managed) {
  expect_fields(fields, {"urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "weight",
                         "bindVerb", "enableHTTPS", "tlsConfig", "httpTimeout", "nodeCacheCapable",
                         "managedResources", "ignorable"});
  Extender extender{.tls = decode_tls(fields["tlsConfig"], fields["enableHTTPS"].boolean()),
                    .timeout = decode_duration(fields["httpTimeout"], kDefaultTimeout),
                    .filter_verb = std::string(fields["filterVerb"].string()),
                    .prioritize_verb = std::string(fields["prioritizeVerb"].string()),
                    .preempt_verb = std::string(fields["preemptVerb"].string()),
                    .bind_verb = std::string(fields["bindVerb"].string()),
                    .weight = fields["weight"].integer(),
                    .is_node_cache_capable = fields["nodeCacheCapable"].boolean(),
                    .is_ignorable = fields["ignorable"].boolean()};
  if (extender.has_verbs()) decode_url(fields.require("urlPrefix"), extender);
  if (!extender.prioritize_verb.empty() && extender.weight <= 0) {
    fields.fail("an extender with a prioritizeVerb needs a positive weight");
  }
  for (const Value each : fields["managedResources"].items()) {
    expect_fields(each, {"name", "ignoredByScheduler"});
    const ResourceName resource = decode_resource(each.require("name"));
    if (!all_managed.insert(resource).second) {
      each["name"].fail(fmt::format("{} is managed twice", resource.str()));
    }
    extender.managed.push_back(resource);
    if (each["ignoredByScheduler"].boolean()) extender.ignored.push_back(resource);
  }
  return extender;
}

}  // namespace

bool Extender::has_verbs() const {
  return !filter_verb.empty() || !prioritize_verb.empty() || !preempt_verb.empty() ||
         !bind_verb.empty();
}

// It is enough that a container names the resource, even with an amount of 0.
bool Extender::is_asked_about(const PodSpec& spec) const {
  const auto is_named = [&](const ResourceName& resource) {
    return std::ranges::any_of(spec.containers, [&](const Container& container) {
      return container.resources.requests.has(resource) || container.resources.limits.has(resource);
    });
  };
  return has_verbs() && (managed.empty() || std::ranges::any_of(managed, is_named));
}

std::vector<Extender> decode_extenders(Value extenders) {
  std::vector<Extender> all;
  std::set<ResourceName> managed;
  bool has_binder = false;
  for (const Value fields : extenders.items()) {
    if (all.size() == Extender::kMost) {
      extenders.fail(fmt::format("berth takes at most {} extenders", Extender::kMost));
    }
    all.push_back(decode_extender(fields, managed));
    if (!all.back().bind_verb.empty() && std::exchange(has_binder, true)) {
      fields["bindVerb"].fail("only one extender may bind");
    }
  }
  std::ranges::stable_sort(all, {}, &Extender::is_ignorable);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].position = i;
  return all;
}

}  // namespace berth::kube
