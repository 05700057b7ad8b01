#include "kube/input/predecoder.h"

#include <absl/strings/substitute.h>
#include <gtest/gtest.h>

#include "document/stream.h"
#include "kube/fixtures.h"
#include "kube/input/recognition.h"
#include "kube/input/strict.h"

namespace berth::kube {
namespace {

// A dump of running pods and their nodes. Some have a field that berth does not know, or a fault.
std::string dump_with_oddities(Random& random) {
  std::string yaml;
  for (int i = 0; i < 30; ++i) {
    const char* more = random.chance(20) ? random.pick({"orbit: low", "tide: 3"}) : "";
    const char* cpu = random.chance(2) ? "much" : random.pick({"1", "250m"});
    yaml += absl::Substitute(
        random.chance(30)
            ? "---\n{kind: Node, apiVersion: v1, metadata: {name: n$0, uid: u$1, "
              "creationTimestamp: '2026-01-$1T00:00:00Z'}, status: {allocatable: {cpu: $2}}, "
              "spec: {$3}}\n"
            : "---\n{kind: Pod, apiVersion: v1, metadata: {name: p$1, uid: u$1, "
              "creationTimestamp: '2026-01-$1T00:00:00Z'}, status: {phase: Running}, "
              "spec: {nodeName: n$0, containers: [{name: c, resources: {requests: {cpu: $2}}}], "
              "$3}}\n",
        random.below(5), random.between(10, 31), cpu, more);
  }
  return yaml;
}

// All that a loader makes of the text, when `share` percent of the objects are decoded ahead.
std::string loaded_as_text(const std::string& yaml, Random& random, std::size_t share) try {
  Loader loader(Symbol("default"));
  Predecoder predecoder(Symbol("default"));
  StringSource text(yaml);
  read_documents(text, [&](const Piece& piece) {
    std::any early = random.chance(share) ? predecoder(piece.value) : std::any();
    loader.add(*find_kind(piece.value["kind"].string(), "v1"), piece.value,
               std::any_cast<Predecoded>(&early));
  });
  Input input = std::move(loader).finish();
  std::string said = to_string(*input.newest);
  for (const Unchecked& each : input.unchecked) said += "\n" + each.message;
  const Cluster cluster(std::move(input.inventory));
  // The specs stay alive, so that equal specs have equal addresses.
  static std::vector<Interned<PodSpec>> specs;
  cluster.pods().for_each([&](PodId, const Pod& pod) { specs.push_back(pod.spec); });
  return said + "\n" + books_as_text(cluster);
} catch (const InputError& error) {
  return std::string("refused: ") + error.what();
}

TEST(Predecoder, LeavesTheSameObjectsRemarksAndErrors) {
  int refused = 0;
  int remarked = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const std::string yaml = dump_with_oddities(random);
    const std::string plain = loaded_as_text(yaml, random, 0);
    ASSERT_EQ(loaded_as_text(yaml, random, random.pick({50, 100})), plain) << "seed " << seed;
    refused += plain.starts_with("refused") ? 1 : 0;
    remarked += plain.find("orbit") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(refused, 5);
  EXPECT_GT(remarked, 5);
}

// Pods that differ in few things, so that most have a twin but for one of them.
std::string near_replicas(Random& random) {
  std::string yaml;
  for (int i = 0; i < 400; ++i) {
    const std::string volume = absl::Substitute(
        "{name: $0, $1}", random.pick({"token-a", "token-bb"}),
        random.pick({"projected: {}",
                     "ephemeral: {volumeClaimTemplate: {spec: {accessModes: "
                     "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}"}));
    std::string owners;
    do {
      owners += absl::Substitute(
          "ownerReferences: [{apiVersion: v1, kind: Job, name: j$0, uid: r, controller: true}],",
          random.below(20));
    } while (random.chance(20));
    yaml += absl::Substitute(
        "---\n{kind: Pod, apiVersion: v1, metadata: {name: p$0, namespace: $1, $2 $3}, "
        "spec: {$4 volumes: [$5], "
        "containers: [{name: c, volumeMounts: [{name: $6, mountPath: /t}]}], "
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
        "[{topologyKey: zone, labelSelector: {}}]}}, $7}}\n",
        i, random.pick({"shop", "lab"}), random.pick({"", "uid: u, resourceVersion: '1',"}), owners,
        random.pick({"", "nodeName: n1,", "nodeName: node2,"}), volume,
        random.pick({"token-a", "token-bb"}),
        random.chance(70) ? ""
                          : random.pick({"orbit: low", "preemptionPolicy: Soon", "hostPID: maybe",
                                         "workloadRef: {name: w, podGroup: g}"}));
  }
  return yaml;
}

TEST(Decoder, RemembersOnlyWhatItWouldDecodeAgain) {
  const auto decoded = [](Decoder& decoder, Value object) {
    try {
      const Pod pod = std::get<Pod>(decoder.decode(*find_kind("Pod", "v1"), object));
      return std::tuple(pod.spec, pod.controller, pod.node, std::string());
    } catch (const InputError& error) {
      return std::tuple(Interned<PodSpec>(), Interned<Controller>(), Symbol(),
                        std::string(error.what()));
    }
  };
  Random random(1);
  const std::string yaml = near_replicas(random);
  StringSource text(yaml);
  Decoder shared(Symbol("default"));
  std::size_t refused = 0;
  read_documents(text, [&](const Piece& piece) {
    Decoder fresh(Symbol("default"));
    const auto plain = decoded(fresh, piece.value);
    ASSERT_TRUE(decoded(shared, piece.value) == plain) << piece.value.json();
    refused += std::get<std::string>(plain).empty() ? 0 : 1;
  });
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 100);
}

TEST(Predecoder, ExcusesNoManifestForTheSakeOfItsTwin) {
  const Kind& kind = *find_kind("Pod", "v1");
  const auto is_flawless = [&](Value object) {
    try {
      Decoder(Symbol("default")).decode(kind, object);
      return check_manifest(kind, object).empty();
    } catch (const InputError&) {
      return false;
    }
  };
  Random random(2);
  const std::string yaml = near_replicas(random);
  StringSource text(yaml);
  Predecoder predecoder(Symbol("default"));
  std::array<std::size_t, 2> seen{};
  read_documents(text, [&](const Piece& piece) {
    const bool is_decoded = predecoder.decode(kind, piece.value).has_value();
    if (!is_new(piece.value)) return;
    ASSERT_EQ(is_decoded, is_flawless(piece.value)) << piece.value.json();
    ++seen[is_decoded ? 1 : 0];
  });
  EXPECT_GT(std::ranges::min(seen), 20);
}

}  // namespace
}  // namespace berth::kube
