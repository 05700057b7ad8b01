#include "kube/input/predecoder.h"

#include <absl/strings/substitute.h>
#include <gtest/gtest.h>

#include "document/stream.h"
#include "kube/fixtures.h"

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

// All that a loader makes of it, when so many of a hundred objects are decoded ahead.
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
  // It lives on, so that equal specs have equal addresses.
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

}  // namespace
}  // namespace berth::kube
