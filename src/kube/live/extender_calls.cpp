#include "kube/live/extender_calls.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "document/writer.h"
#include "http/url.h"
#include "kube/client/proxy.h"

namespace berth::kube {
namespace {

// Go matches keys whatever their case, and extenders differ: NodeNames, nodenames, nodeNames.
Value field(Value object, const char* key) {
  Value found;
  for (const auto& [each, value] : object.members()) {
    if (absl::EqualsIgnoreCase({each.data(), each.size()}, key)) found = value;
  }
  return found;
}

// An extender's own words, which end up in conditions, events and logs.
std::string words_of(std::string_view text) {
  constexpr std::size_t kLongest = 4096;
  return shortened(std::string(text), kLongest);
}

template <typename Read>
void read_answer(const Extender& extender, std::string_view verb, const http::Response& answer,
                 Read read) {
  if (answer.status == 0) throw ServerError(answer.body);
  verb = verb.substr(0, verb.find('?'));
  const std::string_view prefix = extender.name;
  const std::string failed = fmt::format("failed {0} with extender at URL {1}/{0}", verb,
                                         prefix.substr(0, prefix.find_last_not_of('/') + 1));
  if (answer.status != 200) throw ServerError(fmt::format("{}, code {}", failed, answer.status));
  try {
    JsonParser parser;
    read(parser.parse(answer.body));
  } catch (const InputError& error) {
    throw ServerError(
        fmt::format("{}: cannot read the answer: {}", failed, words_of(error.what())));
  }
}

void throw_any_error(Value result) {
  const std::string_view error = field(result, "Error").string();
  if (!error.empty()) throw ServerError(words_of(error));
}

absl::flat_hash_set<std::string_view> names_of(std::span<const Symbol> nodes) {
  absl::flat_hash_set<std::string_view> names;
  for (const Symbol& node : nodes) names.insert(node.str());
  return names;
}

std::vector<std::string_view> passed_nodes(const Extender& extender, Value result) {
  std::vector<std::string_view> passed;
  if (const Value names = field(result, "NodeNames"); names && extender.is_node_cache_capable) {
    for (const Value name : names.items()) passed.push_back(name.string());
    return passed;
  }
  for (const Value node : field(field(result, "Nodes"), "items").items()) {
    passed.push_back(field(field(node, "metadata"), "name").string());
  }
  return passed;
}

// What the extender has made of one of the evictions that it was offered.
Eviction kept_of(const Extender& extender, Eviction offered, Value kept) {
  absl::flat_hash_set<std::string_view> uids;
  for (const Value pod : field(kept, "Pods").items()) {
    const std::string_view uid = field(pod, "UID").string();
    if (uids.insert(uid).second && std::ranges::count(offered.lesser, uid) == 0) {
      throw ServerError(fmt::format(
          "extender \"{}\" names a victim (UID: {}) that is no lesser pod on node \"{}\"",
          extender.name, words_of(uid), offered.node.str()));
    }
  }
  offered.victims = offered.lesser;
  std::erase_if(offered.victims, [&](std::string_view uid) { return !uids.contains(uid); });
  offered.broken_budgets = field(kept, "NumPDBViolations").integer();
  return offered;
}

}  // namespace

Access access_to(const Extender& extender) {
  const auto pem = [&](const Extender::Pem& given) {
    try {
      if (!given.file.empty()) read_short_file(given.file);
    } catch (const InputError& error) {
      throw InputError(fmt::format("the extender {}: {}", extender.name, error.what()));
    }
    return http::Pem{given.file, given.text};
  };
  const Extender::Tls& tls = extender.tls;
  Access access{.server = extender.url,
                .transport = {.authorities = pem(tls.authorities),
                              .certificate = pem(tls.certificate),
                              .key = pem(tls.key),
                              .verify_server = tls.is_verified,
                              .proxy = proxy_for(extender.url),
                              .timeout = extender.timeout},
                .headers = {{"Content-Type", "application/json"}}};
  if (std::string login = extender.login; !login.empty()) {
    if (login.find(':') == std::string::npos) login += ':';
    access.headers.add("Authorization", "Basic " + absl::Base64Escape(http::percent_decode(login)));
  }
  if (!extender.url.starts_with("https://")) return access;
  if (!tls.server_name.empty()) rename_host(tls.server_name, access);
  if (!tls.is_verified) {
    log(LogLevel::kWarning,
        fmt::format("the certificate of the extender {} is not checked: its tlsConfig has no CA",
                    extender.name));
  }
  return access;
}

std::string nodes_request(const Extender& extender, const Originals& originals,
                          const std::string& pod, std::span<const Symbol> nodes) {
  Writer body;
  body.begin_object().key("Pod").json(originals.pod(pod)).key("Nodes");
  if (extender.is_node_cache_capable) {
    body.null().array("NodeNames", nodes, [&](const Symbol& node) { body.value(node.str()); });
  } else {
    body.object([&] {
      body.key("metadata").begin_object().end_object();
      body.array("items", nodes, [&](const Symbol& node) {
        // The engine will find that it has gone.
        if (!originals.node(node).empty()) body.json(originals.node(node));
      });
    });
    body.key("NodeNames").null();
  }
  return body.end_object().take();
}

std::string preempt_request(const Extender& extender, const Originals& originals,
                            const std::string& pod, std::span<const Eviction> evictions) {
  const bool wants_uids = extender.is_node_cache_capable;
  Writer body;
  const auto write_victim = [&](const std::string& uid) {
    if (wants_uids) {
      body.object([&] { body.field("UID", uid); });
    } else if (!originals.pod(uid).empty()) {
      body.json(originals.pod(uid));
    }
  };
  body.begin_object().key("Pod").json(originals.pod(pod));
  body.key(wants_uids ? "NodeNameToVictims" : "NodeNameToMetaVictims").null();
  body.key(wants_uids ? "NodeNameToMetaVictims" : "NodeNameToVictims").begin_object();
  for (const Eviction& eviction : evictions) {
    body.key(eviction.node.str()).object([&] {
      body.array("Pods", eviction.victims, write_victim);
      body.field("NumPDBViolations", eviction.broken_budgets);
    });
  }
  return body.end_object().end_object().take();
}

std::string bind_request(const PodRef& pod, const Symbol& node) {
  Writer body;
  body.begin_object().field("PodName", pod.name.name.str());
  body.field("PodNamespace", pod.name.ns.str()).field("PodUID", pod.uid);
  return body.field("Node", node.str()).end_object().take();
}

void take_filter_answer(const Extender& extender, const http::Response& answer, Advice& advice) {
  read_answer(extender, extender.filter_verb, answer, [&](Value result) {
    throw_any_error(result);
    const absl::flat_hash_set<std::string_view> offered = names_of(advice.approved);
    absl::flat_hash_set<std::string_view> passed;
    for (const std::string_view name : passed_nodes(extender, result)) {
      if (!offered.contains(name)) {
        throw ServerError(
            fmt::format("extender \"{}\" claims a filtered node \"{}\" which is not found in the "
                        "input node list",
                        extender.name, words_of(name)));
      }
      passed.insert(name);
    }
    absl::flat_hash_map<std::string_view, Advice::Objection> objections;
    for (const bool eviction_may_help : {true, false}) {
      const char* const key = eviction_may_help ? "FailedNodes" : "FailedAndUnresolvableNodes";
      for (const auto& [name, text] : field(result, key).members()) {
        if (offered.contains(name)) objections[name] = {words_of(text.string()), eviction_may_help};
      }
    }
    std::erase_if(advice.approved, [&](const Symbol& node) {
      if (passed.contains(node.str())) return false;
      advice.refused[node] = std::move(objections[node.str()]);
      return true;
    });
  });
}

void take_prioritize_answer(const Extender& extender, const http::Response& answer,
                            Advice& advice) {
  // Extenders score from 0 to 10, and rules from 0 to 100.
  const double scale = 10 * static_cast<double>(extender.weight);
  read_answer(extender, extender.prioritize_verb, answer, [&](Value result) {
    const absl::flat_hash_set<std::string_view> offered = names_of(advice.approved);
    absl::flat_hash_map<std::string_view, double> scores;
    for (const Value each : result.items()) {
      const auto score = static_cast<double>(field(each, "Score").integer());
      const std::string_view name = field(each, "Host").string();
      if (offered.contains(name)) scores[name] += score;
    }
    for (const Symbol& node : advice.approved) advice.points[node] += scale * scores[node.str()];
  });
}

void take_preempt_answer(const Extender& extender, const http::Response& answer, Advice& advice) {
  read_answer(extender, extender.preempt_verb, answer, [&](Value result) {
    absl::flat_hash_map<std::string_view, const Eviction*> offered;
    for (const Eviction& each : *advice.evictions) offered[each.node.str()] = &each;
    std::vector<Eviction> allowed;
    for (const auto& [name, victims] : field(result, "NodeNameToMetaVictims").members()) {
      const auto found = offered.extract(name);
      if (!found) {
        throw ServerError(fmt::format("extender \"{}\" names a node \"{}\" that it was not offered",
                                      extender.name, words_of(name)));
      }
      Eviction kept = kept_of(extender, *found.mapped(), victims);
      if (!kept.victims.empty()) {
        allowed.push_back(std::move(kept));
      } else if (!extender.is_ignorable) {
        throw ServerError(no_victim_on(kept.node));
      }
    }
    advice.evictions = std::move(allowed);
  });
}

std::optional<std::string> bind_error(const Extender& extender, const http::Response& answer) try {
  read_answer(extender, extender.bind_verb, answer, throw_any_error);
  return std::nullopt;
} catch (const ServerError& error) {
  return error.what();
}

}  // namespace berth::kube
