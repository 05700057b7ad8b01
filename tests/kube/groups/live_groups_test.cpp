// Groups in a live scheduler, with the API server and the clock in the test's hands.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kube/fixtures.h"
#include "kube/live/placer.h"
#include "kube/tray.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using Stage = PendingPod::Stage;

class LiveGroupTest : public testing::Test {
 protected:
  // Each pod takes one of the three nodes.
  static constexpr const char* kThreeNodes = R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1, pods: 9}}}
---
{kind: Node, metadata: {name: b}, status: {allocatable: {cpu: 1, pods: 9}}}
---
{kind: Node, metadata: {name: c}, status: {allocatable: {cpu: 1, pods: 9}}}
---
{kind: StorageClass, metadata: {name: late}, provisioner: disks.example.com,
 volumeBindingMode: WaitForFirstConsumer}
---
{kind: PersistentVolumeClaim, metadata: {name: data, uid: data}, status: {phase: Pending},
 spec: {storageClassName: late, resources: {requests: {storage: 1}}}}
)";
  static constexpr const char* kWithClaim =
      "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

  // Its group is the part of its name before the dash, if it has one.
  static Pod pod(std::string_view name, std::string_view more = "") {
    const std::string_view group = name.substr(0, name.find('-'));
    const Cluster read(inventory_from(fmt::format(
        "{{kind: Node, metadata: {{name: a}}}}\n---\n"
        "{{kind: Pod, metadata: {{name: {0}, uid: {0}}}, status: {{phase: Pending}}, spec: {{"
        "containers: [{{resources: {{requests: {{cpu: 1}}}}}}], {1} {2}}}}}",
        name, group == name ? "" : fmt::format("schedulingGroup: {{podGroupName: {}}},", group),
        more)));
    return read.pod(pod_named(read, name));
  }

  void see(Pod seen, bool gone = false) {
    placer_.absorb(
        {.object = std::move(seen), .gone = gone, .version = std::to_string(++version_)});
  }
  void see_group(std::string_view name, std::int64_t min_count) {
    PodGroup group{.name = {Symbol("default"), Symbol(name)},
                   .api_version = Symbol("scheduling.k8s.io/v1beta1")};
    group.entries[{}] = intern(GroupRules{.min_count = min_count});
    placer_.absorb({.object = Object(std::move(group))});
  }
  void see_members(std::string_view group, int count, std::string_view more = "") {
    see_group(group, count);
    for (int i = 0; i < count; ++i) see(pod(fmt::format("{}-{}", group, i), more));
  }
  void pass(Clock::duration time = {}) {
    time_ += time;
    tray_.run_timers();
    placer_.review();
    while (placer_.place_next()) {
    }
  }
  const PendingPod& pending(std::string_view name) const {
    return *placer_.find(pod_named(cluster_, name));
  }
  Stage stage(std::string_view name) const { return pending(name).stage; }
  std::string message(std::string_view name) const {
    return pending(name).status.unscheduled->message;
  }
  std::string reports() {
    std::string all;
    for (int i = 0; i < 20; ++i) all += tray_.take_report();
    return all;
  }
  std::size_t letters() const { return tray_.waiting(Outbox::Lane::kPlacement); }

  Cluster cluster_{inventory_from(kThreeNodes)};
  const Config config_ = default_config();
  Engine engine_{cluster_, config_};
  Holds holds_{cluster_, 0};
  Journal journal_{cluster_, holds_, ""};
  Meters meters_;
  Clock::time_point time_ = Clock::time_point() + 1h;
  Now now_ = [this] { return time_; };
  Tray tray_{now_};
  Reporter reporter_{tray_, meters_, now_, "test"};
  Placer placer_{{cluster_, engine_, holds_, journal_, tray_, reporter_, meters_, now_, 1h}};
  int version_ = 0;
};

TEST_F(LiveGroupTest, BindsNoMemberWhileAnotherWaitsForItsVolume) {
  see_group("job", 2);
  see(pod("job-0"));
  see(pod("job-1", kWithClaim));
  pass();
  EXPECT_EQ(stage("job-0"), Stage::kAwaitingGroup);
  Claim bound = cluster_.catalog().all<Claim>().begin()->second;
  bound.bound = true;
  bound.volume = Symbol("disk");
  placer_.absorb({.object = Object(Volume{.name = {{}, bound.volume}})});
  placer_.absorb({.object = Object(bound)});
  pass();
  EXPECT_EQ(stage("job-0"), Stage::kBinding);
  EXPECT_EQ(stage("job-1"), Stage::kBinding);
}

TEST_F(LiveGroupTest, LetsAllGoIfOneMembersVolumeNeverComes) {
  see_group("job", 2);
  see(pod("job-0"));
  see(pod("job-1", kWithClaim));
  pass();
  pass(601s);
  EXPECT_EQ(stage("job-0"), Stage::kQueued);
  EXPECT_THAT(message("job-0"), testing::HasSubstr("has changed before it could start"));
  EXPECT_TRUE(cluster_.priorities().empty());
}

TEST_F(LiveGroupTest, ALateMemberDoesNotOvertakeThoseThatWait) {
  see_group("job", 2);
  see(pod("job-0", kWithClaim));
  see(pod("job-1", kWithClaim));
  pass();
  see(pod("job-2"));
  pass();
  EXPECT_NE(stage("job-2"), Stage::kBinding);
}

TEST_F(LiveGroupTest, ARefusedMemberKeepsItsNodeAndIsBoundAgain) {
  see_members("job", 3);
  see(pod("rival"));
  pass();
  tray_.answer(201);
  tray_.answer(403);
  tray_.answer(201);
  pass(999ms);
  EXPECT_EQ(letters(), 0);
  pass(1ms);
  EXPECT_EQ(stage("rival"), Stage::kQueued);
  EXPECT_THAT(tray_.answer(201), testing::EndsWith("/job-1/binding"));
}

TEST_F(LiveGroupTest, HoldsNothingOnceEveryBindingIsRefused) {
  see_members("job", 3);
  pass();
  while (letters() != 0) tray_.answer(403);
  pass();
  EXPECT_TRUE(cluster_.priorities().empty());
}

TEST_F(LiveGroupTest, CompletesAGroupThatWasCutOffBeforeAMoreUrgentPod) {
  see(pod("urgent", "priority: 9, preemptionPolicy: Never"));
  see_group("job", 3);
  see(pod("job-0", "nodeName: a"));
  see(pod("job-1"));
  see(pod("job-2"));
  pass();
  EXPECT_EQ(stage("job-1"), Stage::kBinding);
  EXPECT_EQ(stage("urgent"), Stage::kQueued);
}

TEST_F(LiveGroupTest, GivesUpWaitingMembersWithTheLease) {
  see_group("job", 2);
  see(pod("job-0"));
  see(pod("job-1", kWithClaim));
  pass();
  placer_.stand_down("deposed");
  placer_.review();
  EXPECT_TRUE(cluster_.priorities().empty());
  EXPECT_EQ(letters(), 0);
}

TEST_F(LiveGroupTest, EvictsOnlyIfTheWholeGroupThenFits) {
  see(pod("low", "nodeName: a"));
  see(pod("high", "nodeName: b, priority: 9"));
  see_members("job", 3, "priority: 5");
  pass();
  EXPECT_EQ(letters(), 0);
  see_group("job", 2);
  pass(1s);
  ASSERT_EQ(letters(), 1);
  EXPECT_THAT(tray_.answer(200), testing::EndsWith("/low/status"));
  tray_.answer(200);
  see(pod("rival"));
  see(pod("low", "nodeName: a"), /*gone=*/true);
  pass(10s);
  EXPECT_EQ(letters(), 2);
  EXPECT_EQ(stage("rival"), Stage::kQueued);
}

TEST_F(LiveGroupTest, KeepsFreedRoomFromItsEqualsButNotFromItsBetters) {
  see(pod("first", "nodeName: a"));
  see(pod("second", "nodeName: b"));
  see_members("job", 3);
  pass();
  see(pod("small"));
  see(pod("first", "nodeName: a"), /*gone=*/true);
  pass(10s);
  EXPECT_THAT(message("small"), testing::EndsWith("berth keeps room for podgroup/default/job."));
  EXPECT_TRUE(pending("job-0").status.nominated_node.empty());
  see(pod("urgent", "priority: 1"));
  pass();
  EXPECT_EQ(stage("urgent"), Stage::kBinding);
  see(pod("urgent", "priority: 1"), /*gone=*/true);
  see(pod("second", "nodeName: b"), /*gone=*/true);
  pass(10s);
  EXPECT_EQ(stage("job-2"), Stage::kBinding);
  EXPECT_EQ(stage("small"), Stage::kQueued);
}

TEST_F(LiveGroupTest, KeepsRoomOnlyForSoLong) {
  see(pod("first", "nodeName: a"));
  see_members("job", 3);
  pass();
  see(pod("small"));
  pass(59min);
  EXPECT_EQ(stage("small"), Stage::kQueued);
  pass(1min);
  EXPECT_EQ(stage("small"), Stage::kBinding);
}

TEST_F(LiveGroupTest, KeepsNoRoomForAGroupThatCanNeverFitOrWaitsForAService) {
  Pod service = pod("web", "nodeName: a");
  service.controller = intern(Controller{.kind = Symbol("ReplicaSet"), .name = Symbol("web")});
  see(service);
  see_members("huge", 4);
  see_members("job", 3);
  pass();
  EXPECT_FALSE(cluster_.any_promised());
}

TEST_F(LiveGroupTest, OfTwoGroupsThatNeedTheSameRoomOneStarts) {
  see(pod("first", "nodeName: a"));
  see_members("later", 3);
  pass();
  see_members("earlier", 3, "priority: 1, preemptionPolicy: Never");
  pass();
  see(pod("first", "nodeName: a"), /*gone=*/true);
  pass(10s);
  EXPECT_EQ(stage("earlier-0"), Stage::kBinding);
  EXPECT_EQ(letters(), 3);
}

TEST_F(LiveGroupTest, WritesTheConditionOfANativeGroup) {
  see_members("job", 4);
  pass();
  EXPECT_THAT(reports(),
              testing::HasSubstr(R"("type":"PodGroupInitiallyScheduled","status":"False")"
                                 R"(,"reason":"Unschedulable","message":"podgroup/)"));
  see_group("job", 1);
  see(pod("job-0", "nodeName: a"));
  pass();
  EXPECT_THAT(reports(), testing::HasSubstr(R"("PodGroupInitiallyScheduled","status":"True")"));
}

}  // namespace
}  // namespace berth::kube
