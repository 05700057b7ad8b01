#include "kube/live/originals.h"

#include <algorithm>

namespace berth::kube {

bool Originals::is_wanted(std::span<const Extender> extenders, const Decoded& object) {
  return std::ranges::any_of(extenders, [&](const Extender& extender) {
    const bool wants_whole = !extender.is_node_cache_capable;
    if (const Pod* pod = std::get_if<Pod>(&object)) {
      return (pod->is_waiting() && extender.is_asked_about(*pod->spec)) ||
             (wants_whole && !extender.preempt_verb.empty() && !pod->is_finished());
    }
    return std::holds_alternative<Node>(object) && wants_whole &&
           !(extender.filter_verb.empty() && extender.prioritize_verb.empty());
  });
}

void Originals::keep(Update& update) {
  const auto store = [&](auto& all, const auto& key) {
    if (update.json.empty()) {
      all.erase(key);
    } else {
      all[key] = std::move(update.json);
    }
  };
  if (const Pod* pod = std::get_if<Pod>(&update.object)) store(pods_, pod->uid);
  if (const Node* node = std::get_if<Node>(&update.object)) store(nodes_, node->name);
}

std::string_view Originals::node(const Symbol& name) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? found->second : std::string_view();
}

std::string_view Originals::pod(const std::string& uid) const {
  const auto found = pods_.find(uid);
  return found != pods_.end() ? found->second : std::string_view();
}

}  // namespace berth::kube
