// The arrows of the drawing in placer.h, with the API server and the clock in the test's hands.

#include "kube/live/placer.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kube/fixtures.h"
#include "kube/tray.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using enum PendingPod::Stage;
using testing::EndsWith;
using testing::HasSubstr;

Inventory node_and_volume(const Features& features) {
  Inventory inventory = inventory_from(R"(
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
)");
  inventory.features = features;
  return inventory;
}

class PlacerTest : public testing::Test {
 protected:
  explicit PlacerTest(const Features& features = {}, Config config = default_config())
      : cluster_(node_and_volume(features)), config_(std::move(config)) {}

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
    placer_.absorb(
        {.object = std::move(seen), .gone = gone, .version = std::move(version), .json = "{}"});
  }
  void decide(Pod seen) {
    see(std::move(seen));
    ASSERT_TRUE(placer_.place_next());
  }
  void see_claim_bound() {
    Claim bound = claim();
    bound.bound = true;
    bound.volume = volume().name.name;
    placer_.absorb({.object = Object(bound)});
    placer_.review();
  }
  const PendingPod* pending(std::string_view name = "p") const {
    return placer_.find(pod_named(cluster_, name));
  }
  bool is_node_taken() const { return cluster_.ledger().free(kCpu, host_at(0)) == 0; }
  const Claim& claim() const { return cluster_.catalog().all<Claim>().begin()->second; }
  const Volume& volume() const { return cluster_.catalog().all<Volume>().begin()->second; }

  Cluster cluster_;
  const Config config_;
  Engine engine_{cluster_, config_};
  Holds holds_{cluster_, 0};
  Journal journal_{cluster_, holds_, ""};
  Meters meters_;
  Clock::time_point time_ = Clock::time_point() + 1h;
  Now now_ = [this] { return time_; };
  Tray tray_{now_};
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
  placer_.review();
  EXPECT_EQ(pending()->stage, kAwaitingClaims);
  EXPECT_EQ(tray_.take_report(), "");
  see_claim_bound();
  EXPECT_EQ(pending()->stage, kBinding);
}

TEST_F(PlacerTest, GivesBackTheRoomAndTheVolumeWhenItsPatienceEnds) {
  decide(pod_with_claim());
  time_ += 601s;
  placer_.review();
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_THAT(pending()->status.unscheduled->message, HasSubstr("context deadline exceeded"));
  EXPECT_FALSE(is_node_taken());
  EXPECT_EQ(volume().claim, Name());
}

class NominationTest : public PlacerTest {
 protected:
  NominationTest() : PlacerTest(Features(FeatureChoice::parse("1.35", {}), {})) {}

  void see_nominated() {
    Pod nominated = pod_with_claim();
    nominated.nominated_node = Symbol("a");
    see(std::move(nominated), "2");
  }
};

TEST_F(NominationTest, WritesNothingAheadOfABindingThatDoesNotWait) {
  decide(pod("p"));
  EXPECT_EQ(tray_.take_report(), "");
}

TEST_F(NominationTest, NamesTheNodeWhileThePodWaitsForVolumesAndNoLongerIfTheyFail) {
  decide(pod_with_claim());
  EXPECT_THAT(tray_.take_report(), HasSubstr(R"("status":{"nominatedNodeName":"a"})"));
  see_nominated();
  EXPECT_TRUE(is_node_taken() && cluster_.nominees_on(host_at(0)).empty());
  time_ += 601s;
  placer_.review();
  EXPECT_THAT(tray_.take_report(), HasSubstr(R"("nominatedNodeName":"")"));
  EXPECT_FALSE(is_node_taken() || cluster_.any_promised());
}

TEST_F(NominationTest, WithdrawsTheWriteIfTheVolumesComeFirst) {
  decide(pod_with_claim());
  see_claim_bound();
  EXPECT_EQ(tray_.take_report(), "");
}

TEST_F(NominationTest, KeepsTheNodeIfItsOwnWriteOutdatesTheBinding) {
  decide(pod_with_claim());
  tray_.take_report();
  see_claim_bound();
  EXPECT_EQ(tray_.answer(200), "");  // The reading of the volume, which is no longer needed.
  EXPECT_THAT(tray_.answer(409), EndsWith("/pods/p/binding"));
  see_nominated();
  EXPECT_EQ(pending()->stage, kBinding);
  EXPECT_EQ(tray_.take_report(), "");
}

// With one extender, which is asked about every pod.
class ExtenderTest : public PlacerTest {
 protected:
  static constexpr const char* kApproval = R"({"NodeNames": ["a"]})";
  static constexpr const char* kRefusal = R"({"FailedNodes": {"a": "no"}})";
  static constexpr const char* kWithoutNode = R"({"spec": {}})";

  explicit ExtenderTest(
      std::string_view fields = R"("filterVerb": "filter", "preemptVerb": "preempt")")
      : PlacerTest({}, config_with(fields)) {}

  static Config config_with(std::string_view fields) {
    const std::string text = fmt::format(R"({{
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "extenders": [{{"urlPrefix": "http://extender.test", "nodeCacheCapable": true, {}}}]}})",
                                         fields);
    return decode_config(JsonParser().parse(text), {});
  }
  void work() {
    while (placer_.place_next()) {
    }
  }
  void wait(Clock::duration time) {
    time_ += time;
    tray_.run_timers();
    work();
  }
  void start(Pod seen) {
    see(std::move(seen));
    work();
  }
  static Pod urgent_pod() {
    Pod urgent = pod("p");
    urgent.priority = Priority{1};
    return urgent;
  }
  static std::string allowing(std::string_view uid) {
    return fmt::format(R"({{"NodeNameToMetaVictims": {{"a": {{"Pods": [{{"UID": "{}"}}]}}}}}})",
                       uid);
  }
  void cordon() {
    Node node = cluster_.node(host_at(0));
    node.unschedulable = true;
    placer_.absorb({.object = std::move(node)});
  }
};

TEST_F(ExtenderTest, DoesNotFollowAdviceForANodeThatHasFilledUpMeanwhile) {
  start(pod("p"));
  EXPECT_FALSE(is_node_taken());
  see(pod("rival", "nodeName: a"));
  tray_.reply(kApproval);
  work();
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_THAT(pending()->status.unscheduled->message, HasSubstr("1 Insufficient cpu"));
}

TEST_F(ExtenderTest, DoesNotFollowAdviceForAPodThatNoLongerFits) {
  start(pod("p"));
  see(pod("p", "nodeSelector: {disk: ssd}"), "2");
  tray_.reply(kApproval);
  work();
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_THAT(pending()->status.unscheduled->message, HasSubstr("didn't match"));
}

TEST_F(ExtenderTest, AsksAboutANodeThatHasComeFreeBeforeItCallsThePodUnschedulable) {
  see(pod("rival", "nodeName: a"));
  start(urgent_pod());
  see(pod("rival", "nodeName: a"), "2", /*gone=*/true);
  tray_.reply("{}");
  work();
  EXPECT_TRUE(pending()->status.unscheduled.empty());
  EXPECT_EQ(tray_.reply(kApproval), "filter");
}

TEST_F(ExtenderTest, DoesNotSleepThroughAChangeThatCameBeforeTheRefusal) {
  start(pod("p"));
  placer_.notice(kRoomFreed);
  tray_.reply(kRefusal);
  work();
  wait(1s);
  ASSERT_EQ(tray_.questions.size(), 1);
  tray_.reply(kRefusal);
  work();
  wait(1min);
  EXPECT_TRUE(tray_.questions.empty());
}

TEST_F(ExtenderTest, PassesTheTurnOnOnceTheQuestionAboutADeletedPodHasEnded) {
  start(pod("p"));
  start(pod("next"));
  see(pod("p"), "2", /*gone=*/true);
  work();
  EXPECT_EQ(tray_.questions.size(), 1);
  tray_.reply(kApproval);
  work();
  EXPECT_FALSE(is_node_taken());
  tray_.reply(kApproval);
  work();
  EXPECT_EQ(pending("next")->stage, kBinding);
}

TEST_F(ExtenderTest, DropsAdviceFromBeforeTheLeaseWasLost) {
  start(pod("p"));
  tray_.reply(kApproval);
  placer_.stand_down("deposed");
  work();
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_EQ(tray_.questions.size(), 1);
}

TEST_F(ExtenderTest, EvictsNoPodButThoseThatWereAllowed) {
  see(pod("first", "nodeName: a"));
  start(urgent_pod());
  see(pod("first", "nodeName: a"), "2", /*gone=*/true);
  see(pod("second", "nodeName: a"));
  EXPECT_EQ(tray_.reply(allowing("first")), "preempt");
  work();
  EXPECT_EQ(tray_.waiting(Outbox::Lane::kPlacement), 0);
  tray_.reply(allowing("second"));
  work();
  EXPECT_THAT(tray_.answer(200), EndsWith("/pods/second/status"));
}

TEST_F(ExtenderTest, SparesAVictimThatTheExtenderLeavesOut) {
  see(pod("spared", "nodeName: a"));
  see(pod("evicted", "nodeName: a"));
  start(urgent_pod());
  tray_.reply(allowing("evicted"));
  work();
  ASSERT_EQ(tray_.waiting(Outbox::Lane::kPlacement), 1);
  EXPECT_THAT(tray_.answer(200), EndsWith("/pods/evicted/status"));
}

TEST_F(ExtenderTest, BindsOverALaterVersionOnlyAFewTimesWithoutAskingAgain) {
  start(pod("p"));
  tray_.reply(kApproval);
  work();
  for (const char* version : {"2", "3", "4", "5"}) {
    EXPECT_EQ(pending()->stage, kBinding);
    tray_.answer(409);
    see(pod("p"), version);
  }
  EXPECT_EQ(pending()->stage, kQueued);
}

class BinderTest : public ExtenderTest {
 protected:
  explicit BinderTest(std::string_view fields = R"("bindVerb": "bind")") : ExtenderTest(fields) {
    start(pod("p"));
  }
  void lose_answer() { tray_.reply(http::Ending{{0}}); }
};

TEST_F(BinderTest, FreesTheRoomAfterARefusalOnceTheServerShowsNoNode) {
  tray_.reply(R"({"Error": "locked"})");
  for (const auto& [status, body] :
       {std::pair(500, "{}"), {200, R"({"spec": {"nodeName": "a"}})"}}) {
    EXPECT_THAT(tray_.answer(status, body), EndsWith("/pods/p"));
    EXPECT_TRUE(is_node_taken());
    wait(1s);
  }
  tray_.answer(200, kWithoutNode);
  EXPECT_EQ(pending()->stage, kQueued);
  EXPECT_FALSE(is_node_taken());
}

TEST_F(BinderTest, DoesNotWaitForACallThatNeverLeft) {
  tray_.reply(http::Ending{{0}, /*was_sent=*/false});
  tray_.answer(200, kWithoutNode);
  EXPECT_FALSE(is_node_taken() || placer_.has_doubts());
}

TEST_F(BinderTest, KeepsTheRoomForAMinuteAfterTheLastOfThreeLostAnswers) {
  EXPECT_TRUE(placer_.has_doubts());
  for (const auto back_off : {1s, 2s}) {
    lose_answer();
    see(pod("p"), std::to_string(back_off.count() + 1));
    EXPECT_EQ(pending()->stage, kUnconfirmed);
    wait(back_off);
  }
  tray_.reply(http::Ending{{504}});
  wait(59s);
  EXPECT_TRUE(tray_.questions.empty() && is_node_taken() && placer_.has_doubts());
  EXPECT_EQ(tray_.waiting(Outbox::Lane::kPlacement), 0);
  wait(1s);
  tray_.answer(200, kWithoutNode);
  EXPECT_FALSE(is_node_taken() || placer_.has_doubts());
}

TEST_F(BinderTest, ARefusalDoesNotSettleAnEarlierCallWhoseAnswerWasLost) {
  lose_answer();
  wait(1s);
  tray_.reply(R"({"Error": "locked"})");
  EXPECT_EQ(tray_.waiting(Outbox::Lane::kPlacement), 0);
  EXPECT_TRUE(is_node_taken());
}

TEST_F(BinderTest, DoesNotAskAgainForANodeThatNoLongerTakesThePod) {
  lose_answer();
  cordon();
  wait(30s);
  EXPECT_TRUE(tray_.questions.empty() && is_node_taken());
}

TEST_F(BinderTest, DoesNotKeepTheRoomForGoodOnAnEmptyClaimOfSuccess) {
  tray_.reply("{}");
  wait(1min);
  tray_.answer(200, kWithoutNode);
  EXPECT_FALSE(is_node_taken());
}

class IgnorableBinderTest : public BinderTest {
 protected:
  IgnorableBinderTest() : BinderTest(R"("bindVerb": "bind", "ignorable": true)") {}
};

TEST_F(IgnorableBinderTest, KeepsTheRoomForTheExtenderThoughItsOwnBindingIsRefused) {
  lose_answer();
  EXPECT_THAT(tray_.answer(403), EndsWith("/pods/p/binding"));
  EXPECT_EQ(pending()->stage, kUnconfirmed);
  EXPECT_TRUE(is_node_taken());
}

TEST_F(IgnorableBinderTest, LeavesNoBindingForALaterTerm) {
  placer_.stand_down("deposed");
  wait(30s);
  EXPECT_TRUE(tray_.questions.empty() && is_node_taken());
  EXPECT_EQ(tray_.waiting(Outbox::Lane::kPlacement), 0);
}

}  // namespace
}  // namespace berth::kube
