// The arrows of the drawing in placer.h, with the API server and the clock in the test's hands.

#include "kube/live/placer.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>

#include "kube/fixtures.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using enum PendingPod::Stage;
using testing::EndsWith;
using testing::HasSubstr;

// Keeps the letters that lead to a binding until the test answers them.
class Tray final : public Outbox {
 public:
  void post(Lane lane, Letter letter) override {
    if (lane == Lane::kPlacement) letters_.push_back(std::move(letter));
  }
  void after(Clock::duration, std::function<void()>) override {}
  void abandon(const std::string&) override {
    while (!letters_.empty()) answer(0);
  }
  std::size_t waiting(Lane lane) const override {
    return lane == Lane::kPlacement ? letters_.size() : 0;
  }
  void drop_oldest(Lane) override {}

  // Returns the path of the oldest call, which is empty if it was withdrawn.
  std::string answer(int status) {
    const Letter letter = std::move(letters_.at(0));
    letters_.pop_front();
    const std::optional<Call> call = letter.compose();
    if (call) letter.done(http::text_response(status, "{}"));
    return call ? call->path : "";
  }

 private:
  std::deque<Letter> letters_;
};

class PlacerTest : public testing::Test {
 protected:
  // It takes the whole node.
  static Pod pod(std::string_view name, std::string_view more = "") {
    const Cluster read(inventory_from(
        fmt::format("{{kind: Node, metadata: {{name: a}}}}\n---\n"
                    "{{kind: Pod, metadata: {{name: {0}, uid: {0}}}, status: {{phase: Pending}}, "
                    "spec: {{containers: [{{resources: {{requests: {{cpu: 1}}}}}}], {1}}}}}",
                    name, more)));
    return read.pod(pod_named(read, name));
  }
  static Pod pod_with_claim() {
    return pod("p", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]");
  }

  void see(Pod seen, std::string version = "1", bool gone = false) {
    placer_.absorb({.object = std::move(seen), .gone = gone, .version = std::move(version)});
  }
  void decide(Pod seen) {
    see(std::move(seen));
    ASSERT_TRUE(placer_.place_next());
  }
  const PendingPod* pending(std::string_view name = "p") const {
    return placer_.find(pod_named(cluster_, name));
  }
  bool is_node_taken() const { return cluster_.ledger().free(kCpu, host_at(0)) == 0; }
  const Claim& claim() const { return cluster_.catalog().all<Claim>().begin()->second; }
  const Volume& volume() const { return cluster_.catalog().all<Volume>().begin()->second; }

  Cluster cluster_{inventory_from(R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1, pods: 9}}}
---
{kind: StorageClass, metadata: {name: late}, provisioner: kubernetes.io/no-provisioner,
 volumeBindingMode: WaitForFirstConsumer}
---
{kind: PersistentVolume, metadata: {name: disk}, status: {phase: Available},
 spec: {storageClassName: late, capacity: {storage: 1}}}
---
{kind: PersistentVolumeClaim, metadata: {name: data, uid: data}, status: {phase: Pending},
 spec: {storageClassName: late, resources: {requests: {storage: 1}}}}
)")};
  const Config config_ = default_config();
  Engine engine_{cluster_, config_};
  Holds holds_{cluster_, 0};
  Journal journal_{cluster_, holds_, ""};
  Tray tray_;
  Meters meters_;
  Clock::time_point time_ = Clock::time_point() + 1h;
  Now now_ = [this] { return time_; };
  Reporter reporter_{tray_, meters_, now_, "test"};
  Placer placer_{{cluster_, engine_, holds_, journal_, tray_, reporter_, meters_, now_}};
};

TEST_F(PlacerTest, HoldsTheRoomFromTheDecisionUntilTheWatchShowsThePodBound) {
  decide(pod("p"));
  EXPECT_EQ(pending()->stage, kBinding);
  EXPECT_TRUE(is_node_taken());
  EXPECT_THAT(tray_.answer(201), EndsWith("/pods/p/binding"));
  see(pod("p", "nodeName: a"), "2");
  EXPECT_EQ(pending(), nullptr);
  EXPECT_TRUE(is_node_taken());
}

TEST_F(PlacerTest, GivesTheRoomBackAfterARefusalAndWaitsTwiceAsLongEachTime) {
  decide(pod("p"));
  for (const auto wait : {1s, 2s, 4s, 8s, 10s, 10s}) {
    tray_.answer(403);
    EXPECT_EQ(pending()->stage, kQueued);
    EXPECT_FALSE(is_node_taken());
    time_ += wait - 1ms;
    EXPECT_FALSE(placer_.place_next());
    time_ += 1ms;
    ASSERT_TRUE(placer_.place_next());
  }
}

TEST_F(PlacerTest, KeepsTheRoomOfABindingInDoubtUntilALaterVersionHasNoNode) {
  decide(pod("p"));
  tray_.answer(0);
  time_ += 1h;
  see(pod("p"), "1");
  EXPECT_EQ(pending()->stage, kInDoubt);
  EXPECT_TRUE(placer_.has_doubts() && is_node_taken());
  see(pod("p"), "2");
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_FALSE(placer_.has_doubts() || is_node_taken());
}

TEST_F(PlacerTest, WithdrawsTheBindingOfADeletedPodAndWakesTheOneThatWaitedForItsRoom) {
  decide(pod("p"));
  decide(pod("next"));
  time_ += 1s;
  EXPECT_FALSE(placer_.place_next());
  see(pod("p"), "2", /*gone=*/true);
  EXPECT_EQ(tray_.answer(201), "");
  EXPECT_TRUE(placer_.place_next());
  EXPECT_EQ(pending("next")->stage, kBinding);
}

TEST_F(PlacerTest, BindsAPodOnlyOnceItsClaimIsBound) {
  decide(pod_with_claim());
  EXPECT_EQ(volume().claim, claim().name);
  placer_.review_volumes();
  EXPECT_EQ(pending()->stage, kAwaitingVolumes);
  Claim bound = claim();
  bound.bound = true;
  bound.volume = volume().name.name;
  placer_.absorb({.object = Object(bound)});
  placer_.review_volumes();
  EXPECT_EQ(pending()->stage, kBinding);
}

TEST_F(PlacerTest, GivesBackTheRoomAndTheVolumeWhenItsPatienceEnds) {
  decide(pod_with_claim());
  time_ += 601s;
  placer_.review_volumes();
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_THAT(pending()->status.unscheduled->message, HasSubstr("context deadline exceeded"));
  EXPECT_FALSE(is_node_taken());
  EXPECT_EQ(volume().claim, Name());
}

}  // namespace
}  // namespace berth::kube
