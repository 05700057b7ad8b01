#include "kube/live/guard/lookout.h"

#include <absl/cleanup/cleanup.h>

#include "base/log.h"
#include "http/url.h"

namespace berth::kube {
namespace {

Pod decode_stored_pod(Decoder& decoder, Value object) {
  Pod pod = std::get<Pod>(decoder.decode(*find_kind("Pod", "v1"), object));
  if (pod.phase == Phase::kNew) pod.phase = Phase::kPending;
  return pod;
}

}  // namespace

void Lookout::seek_pod(const Name& name, FreshLook& look) try {
  const absl::Cleanup leave = [this] { --seeking_; };
  look.search = FreshLook::Search::kBusy;
  if (++seeking_ > kMostWaiting) return;
  look.search = FreshLook::Search::kFailed;
  if (const auto body = get(path_of(*find_kind("Pod", "v1"), name))) {
    Decoder decoder(name.ns);
    look.pod = decode_stored_pod(decoder, JsonParser().parse(*body));
  }
  look.search = FreshLook::Search::kDone;
} catch (const std::runtime_error& error) {
  log(LogLevel::kDebug, std::string("the guard cannot read a pod: ") + error.what());
}

std::shared_ptr<const FreshLook::Site> Lookout::visit(const Symbol& node,
                                                      Clock::time_point deadline) try {
  const absl::Cleanup leave = [this] { --visiting_; };
  return ++visiting_ > kMostWaiting || Clock::now() > deadline ? nullptr : site_of(node, deadline);
} catch (const std::runtime_error& error) {
  log(LogLevel::kDebug, std::string("the guard cannot read a node: ") + error.what());
  return nullptr;
}

// ApiClient::send() would wait and try again.
std::optional<std::string> Lookout::get(const std::string& path) {
  const ApiClient::Signed call = client_.sign({.path = path});
  http::Response response = call.client->send(call.request);
  if (response.status == 404) return std::nullopt;
  if (response.status == 401) client_.distrust_credentials();
  if (!succeeded(response)) throw ServerError(complaint_of(response));
  return std::move(response.body);
}

std::shared_ptr<const FreshLook::Site> Lookout::site_of(const Symbol& node,
                                                        Clock::time_point deadline) {
  const Clock::time_point asked = Clock::now();
  Post& post = posts_[std::hash<std::string>()(node.str()) % posts_.size()];
  const std::unique_lock lock(post.mutex, deadline);
  if (!lock) throw ServerError("other readings take too long");
  if (post.node == node && post.begun > asked) return post.site;

  const Clock::time_point begun = Clock::now();
  const Kind& nodes = *find_kind("Node", "v1");
  Decoder decoder{Symbol()};
  JsonParser parser;
  FreshLook::Site site;
  if (const std::optional<std::string> found = get(path_of(nodes, {{}, node}))) {
    site.node = std::get<Node>(decoder.decode(nodes, parser.parse(*found)));
    if (Clock::now() > deadline) throw ServerError("the server is slow");
    const std::string query =
        http::format_query({{"fieldSelector", "spec.nodeName=" + node.str()}});
    const std::string list = get(path_of(*find_kind("Pod", "v1")) + "?" + query).value_or("");
    for (const Value item : parser.parse(list).require("items").items()) {
      site.pods.push_back(decode_stored_pod(decoder, item));
    }
  }
  post.node = node;
  post.begun = begun;
  return post.site = std::make_shared<const FreshLook::Site>(std::move(site));
}

}  // namespace berth::kube
