#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "document/value.h"
#include "kube/model/pod.h"

namespace berth::kube {

// A server that has a say in where pods go: one of a configuration's `extenders`.
struct Extender {
  // The live queue has a bit for each, and one to spare.
  static constexpr std::size_t kMost = 63;

  // If both are given, the text counts.
  struct Pem {
    std::string file;
    std::string text;
  };
  struct Tls {
    Pem authorities;
    Pem certificate;
    Pem key;
    std::string server_name;
    bool is_verified = true;
  };

  // Its place in the order of asking.
  std::size_t position = 0;
  // Its urlPrefix without login and query, for messages. `url` and `login` may hold secrets.
  std::string name;
  // Without the login, or a slash at its end.
  std::string url;
  // USER:PASSWORD, still percent-encoded. Empty if the URL has none.
  std::string login;
  Tls tls;
  std::chrono::milliseconds timeout{};

  // Empty for a question that it does not take.
  std::string filter_verb;
  std::string prioritize_verb;
  std::string preempt_verb;
  std::string bind_verb;
  std::int64_t weight = 0;
  // It wants names and UIDs in place of whole nodes and victims.
  bool is_node_cache_capable = false;
  bool is_ignorable = false;
  // If empty, it is asked about every pod.
  std::vector<ResourceName> managed;
  // Those of them for which a node need not have room.
  std::vector<ResourceName> ignored;

  bool has_verbs() const;
  bool is_asked_about(const PodSpec& spec) const;
};

// In the order in which they are asked: the ignorable ones last. Reads no file. Throws InputError.
std::vector<Extender> decode_extenders(Value extenders);

}  // namespace berth::kube
