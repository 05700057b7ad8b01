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
  // It counts as empty while the server withholds it, even where nothing else is forgiven.
  bool is_optional = false;

  // No answer is true without nodes and pods.
  bool is_essential() const { return kind->name == "Node" || kind->name == "Pod"; }
  bool is_metrics() const { return kind->api_version.starts_with("metrics."); }
  bool is_storage() const {
    return kind->name.starts_with("PersistentVolume") || kind->name == "StorageClass";
  }
  bool is_of_devices() const { return kind->api_version == kDevicesApi; }
  // The server may lack it, or have it in another version.
  bool may_move() const { return is_of_devices() || kind->is_add_on(); }
};

// What a server has withheld.
struct Gaps {
  std::vector<std::string> warnings;
  bool knows_storage = true;
  // As Inventory::device_gap.
  std::string devices;
  // Why PodGroups cannot be read. Only a pod that names one has need of them.
  std::string groups;
  // What it has sent that berth does not know. Of a saved result, all that went unchecked.
  std::vector<Unchecked> unknown;

  void add(const Collection& collection, std::string_view why);
  void tell(Loader& loader) const;
};

// nullopt if the server does not say.
std::optional<Version> server_version(ApiClient& client, const std::stop_token& stop = {});

// As ApiClient::list(), in the newest version of the kind's API that the server has. `served` is
// the kind in that version, from before the first visit. Throws ApiError with 404 if it has none.
std::string list_served(ApiClient& client, const Collection& collection, Kind& served,
                        const std::function<void(Value)>& visit, const std::stop_token& stop = {});

// One for each kind that berth reads.
std::vector<Collection> all_collections();

// This and write_snapshot() pass over a kind that the server does not have, and warn of one that it
// withholds. They throw ServerError if the server cannot be reached, or withholds an essential
// kind.
void read_cluster(ApiClient& client, Loader& loader);
// Around the items of a snapshot. `release` is empty if it is not known.
void begin_snapshot(Writer& writer, std::string_view release);
void end_snapshot(Writer& writer, const Gaps& gaps);
// A v1 List, without what might be secret: see scrub.h. It records the server's release, or else
// `version`. Returns the warnings.
std::vector<std::string> write_snapshot(ApiClient& client, std::optional<Version> version,
                                        const CustomKinds& custom_kinds, Writer& writer);

}  // namespace berth::kube
