#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/input/census.h"
#include "kube/input/custom_resources.h"
#include "kube/input/device_evidence.h"
#include "kube/input/pod_security.h"
#include "kube/input/provenance.h"
#include "kube/input/strict_fields.h"
#include "kube/input/unknown_fields.h"
#include "kube/model/decode.h"
#include "kube/model/release.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

struct Input {
  Inventory inventory;
  // The latest moment that the objects show to have passed.
  std::optional<Timestamp> newest;
  std::vector<Unchecked> unchecked;
  Release release;
  // The samples of usage that later ones have replaced, and those of snapshots that are left out.
  std::vector<PodMetrics> earlier_usage;
  bool has_left_out_snapshots = false;
  // See Provenance::sketched_nodes().
  std::vector<Symbol> sketched_nodes;
};

// A Loader shows it each object that it takes, as the object was written.
class ObjectWitness {
 public:
  virtual ~ObjectWitness() = default;

  // `key` is what the books file it under.
  virtual void see(const Kind& kind, const Name& key, Value object) = 0;
  virtual void see(const CustomKind& kind, const Name& name, Value object) = 0;
  // The objects that it has seen so far no longer count.
  virtual void forget() = 0;
};

// An object that has been decoded ahead of its turn, and in which nothing calls for a remark.
struct Predecoded {
  const Kind* kind;
  Decoded decoded;
  // The latest timestamp in the objects that were decoded so far.
  std::optional<Timestamp> newest;
};

// The part of a Loader's state that fork() can copy as it is.
class Gathered {
 protected:
  enum class Place : std::uint8_t { kOutside, kInSnapshot, kInOlderSnapshot };
  struct Moment {
    std::string name;
    std::optional<Timestamp> time;

    std::string str() const { return time ? name + " (" + to_string(*time) + ")" : name; }
  };

  UnknownFields unknown_;
  // Unset if the features are settled already.
  std::optional<FeatureChoice> choice_{std::in_place};
  Version version_;
  DeviceEvidence devices_;
  std::vector<std::pair<std::string, Notice>> notices_;
  Input input_;
  std::size_t workloads_ = 0;
  Census census_;
  PodSecurity security_;
  // Whether an earlier source had pods.
  bool follows_pods_ = false;
  bool reads_release_ = false;
  // The files have neither classes nor volumes.
  bool lacks_classes_ = false;
  bool saw_dump_ = false;
  std::optional<bool> knows_storage_;
  std::optional<Symbol> device_gap_;
  Provenance provenance_;
  Place place_ = Place::kOutside;
  // The snapshot that counts, and the others.
  std::optional<Moment> moment_;
  std::vector<std::string> left_out_;
  // Whether anything but metrics has come from outside a snapshot.
  bool has_loose_objects_ = false;
};

// Gathers objects from files or from a server. Of two with one kind and name, the later wins.
class Loader : private Gathered {
 public:
  explicit Loader(Symbol default_namespace)
      : decoder_(default_namespace),
        custom_(default_namespace),
        default_namespace_(std::move(default_namespace)) {}
  // Goes on from objects that have come by a watch, under their features.
  Loader(Symbol default_namespace, Input earlier);
  // A copy that goes on from here by itself, without the witness. Any thread may call this.
  Loader fork() const;

  // Throws FieldError, naming the object and the field. It may move from `early`.
  void add(const Kind& kind, Value object, Predecoded* early = nullptr);
  // Takes note of an object of a kind that berth does not read.
  void pass_over(Value object);
  void add(Workload workload);
  CustomResources& custom_resources() { return custom_; }
  // Adds the workloads of the custom resources so far. Whoever has read a path or a server calls
  // it.
  void end_source(bool is_last = false);
  void end_file(const std::string& name);
  // What comes between these two is a whole cluster at one moment. Of several such, only the newest
  // counts. Throws InputError if that one comes after other objects.
  void begin_snapshot(const std::string& name, std::optional<Timestamp> time);
  void end_snapshot();
  // Whether it is in a snapshot of which only the samples of usage count.
  bool is_leaving_out() const { return place_ == Place::kInOlderSnapshot; }
  // It is told now and then how many objects have been read.
  void tell_progress(std::function<void(std::size_t)> progress) { progress_ = std::move(progress); }
  // It must outlive the loader.
  void show_to(ObjectWitness& witness) { witness_ = &witness; }
  // What follows is a release, and all that came before is the cluster.
  void begin_release();
  void note(Unchecked gap);
  // Of an object's manifest. It becomes a gap if it holds for the cluster's release.
  void note(const std::string& object, Notice notice) {
    notices_.emplace_back(object, std::move(notice));
  }
  void choose(FeatureChoice choice) { choice_ = std::move(choice); }
  // Evidence of the cluster's release. nullopt changes nothing.
  void note_version(const std::optional<Version>& version) {
    if (version) version_ = std::max(version_, *version);
  }
  // The logs of `kubectl cluster-info dump` were among the input.
  void note_dump() { saw_dump_ = true; }
  // Whether all storage objects could be read from a server, so that a missing one is missing.
  void note_storage(bool complete) { knows_storage_ = complete; }
  // Likewise for devices: why not all of their objects could be read. Empty if they could.
  void note_devices(Symbol gap) { device_gap_ = std::move(gap); }

  // Throws InputError if it has read no Node, and does not go on from a watch.
  Input finish() &&;

 private:
  Loader(Symbol default_namespace, const Gathered& so_far);

  void start_over();
  void keep_sample(const Kind& kind, Value object);
  void note_moments();
  Decoded decode(const Kind& kind, Value object);
  void add(const Kind& kind, Value json, Pod&& pod);
  void add(const Kind& kind, Value json, Object object);
  // Whether the object is one to be applied, and not one that the cluster has.
  bool is_applied(Value object) const;
  void settle_features();
  void settle_storage();
  void curb_replicas();
  void note_gaps();

  Decoder decoder_;
  CustomResources custom_;
  std::function<void(std::size_t)> progress_;
  std::size_t objects_ = 0;
  Symbol default_namespace_;
  ObjectWitness* witness_ = nullptr;
};

// Of the lists that `berth snapshot` writes. Every later release reads every earlier version.
inline constexpr std::int64_t kSnapshotVersion = 1;

// Reads a file, a folder, an archive, or standard input for `-`. Throws InputError with the file,
// the line, the object and the field.
void read_path(const std::string& path, Loader& loader);
// The same for a file's content. `name` stands for the file in messages.
void read_text(const std::string& name, std::string_view text, Loader& loader);

}  // namespace berth::kube
