#pragma once

#include "document/writer.h"
#include "kube/client/api_client.h"
#include "kube/input/loader.h"

// Reading a whole cluster once.

namespace berth::kube {

// The objects of one kind that are worth reading.
struct Collection {
  const Kind* kind;
  std::string_view field_selector;

  // No answer is true without nodes and pods.
  bool is_essential() const { return kind->name == "Node" || kind->name == "Pod"; }
  bool is_metrics() const { return kind->api_version.starts_with("metrics."); }
  bool is_storage() const {
    return kind->name.starts_with("PersistentVolume") || kind->name == "StorageClass";
  }
};

// What a server has withheld.
struct Gaps {
  std::vector<std::string> warnings;
  bool knows_storage = true;
  // What it has sent that berth does not know.
  std::vector<Unchecked> unknown;

  void add(const Collection& collection, std::string_view why);
  void tell(Loader& loader) const;
};

// nullopt if the server does not say.
std::optional<Version> server_version(ApiClient& client, const std::stop_token& stop = {});

// One for each kind that berth reads.
std::vector<Collection> all_collections();

// Of these two, a kind that the server does not have is passed over, and one that it withholds is a
// warning. They throw ServerError if it cannot be reached, or withholds an essential kind.
void read_cluster(ApiClient& client, Loader& loader);
// A v1 List, without what might be secret: see docs/live.md. It records the server's release,
// or else another. Returns the warnings.
std::vector<std::string> write_snapshot(ApiClient& client, std::optional<Version> version,
                                        const CustomKinds& custom_kinds, Writer& writer);

}  // namespace berth::kube
