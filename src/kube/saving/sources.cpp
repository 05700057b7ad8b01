#include "kube/saving/sources.h"

#include "kube/client/scrub.h"
#include "kube/input/recognition.h"
#include "kube/saving/merge.h"

namespace berth::kube {
namespace {

std::string merged(std::string_view earlier, std::string_view later) {
  thread_local JsonParser one;
  thread_local JsonParser other;
  Writer writer;
  writer.object([&] { write_merged_fields(writer, one.parse(earlier), other.parse(later)); });
  return writer.take();
}

// `ns` may come from -n, which the next command need not be given.
template <typename AnyKind>
std::string kept_of(const AnyKind& kind, std::string_view api_version, const Symbol& ns,
                    Value object) {
  Writer writer;
  writer.object([&] {
    if (!api_version.empty()) writer.field("apiVersion", api_version);
    writer.field("kind", kind.name);
    write_kept_fields(writer, kind, object);
  });
  if (ns.empty() || text_of(object["metadata"]["namespace"]) == ns.str()) return writer.take();
  Writer patch;
  patch.begin_object().key("metadata").object([&] { patch.field("namespace", ns.str()); });
  return merged(writer.take(), patch.end_object().take());
}

}  // namespace

Sources::Entry& Sources::entry_for(std::string_view group, std::string_view kind, const Name& key) {
  const auto [place, is_new] =
      positions_.try_emplace({Symbol(group), Symbol(kind), key}, entries_.size());
  return is_new ? entries_.emplace_back(Entry{Symbol(kind), key}) : entries_[place->second];
}

void Sources::see(const Kind& kind, const Name& key, Value object) {
  std::string_view version = text_of(object["apiVersion"]);
  // An item of a list names no version. That of a device's is then told by its fields.
  if (version.empty() && kind.api_version != kDevicesApi) version = kind.api_version;
  std::string json = kept_of(kind, version, key.ns, object);
  Entry& entry = entry_for("", kind.name, key);
  entry.is_manifest = is_new(object) && !is_stored(object);
  // Applying a namespace keeps the labels that it has.
  const bool adds = kind.name == "Namespace" && entry.is_manifest && !entry.json.empty();
  entry.json = adds ? merged(entry.json, json) : std::move(json);
}

void Sources::see(const CustomKind& kind, const Name& name, Value object) {
  Entry& entry = entry_for(kind.group, kind.name, name);
  entry.json =
      kept_of(kind, object["apiVersion"].string(), kind.is_namespaced ? name.ns : Symbol(), object);
  entry.is_manifest = is_new(object);
  entry.is_custom = true;
}

const Sources::Entry* Sources::find(std::string_view kind, const Name& key) const {
  const auto found = positions_.find({Symbol(), Symbol(kind), key});
  return found != positions_.end() ? &entries_[found->second] : nullptr;
}

}  // namespace berth::kube
