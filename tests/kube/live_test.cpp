// What the live scheduler does over more time or more pods than an end-to-end test can afford.

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "http/server.h"
#include "kube/fixtures.h"
#include "kube/live/api_outbox.h"
#include "kube/live/holds.h"
#include "kube/live/queue.h"
#include "kube/live/reporter.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr Clock::time_point kStart = Clock::time_point() + 1h;

std::vector<std::size_t> pop_all(Queue& queue, Clock::time_point now) {
  std::vector<std::size_t> ids;
  while (const std::optional<PodId> id = queue.pop(now)) ids.push_back(index(*id));
  return ids;
}

TEST(Queue, GivesTheMostUrgentFirstAndEqualsAsTheyCame) {
  Queue queue;
  queue.add(PodId{3}, {0, {}});
  queue.add(PodId{1}, {0, {}});
  queue.back_off(PodId{2}, {-1, {}}, kStart);
  queue.back_off(PodId{4}, {-2, {}}, kStart + 1s);
  queue.gate(PodId{5}, {-3, {}});
  EXPECT_THAT(pop_all(queue, kStart), testing::ElementsAre(2, 3, 1));
  EXPECT_THAT(pop_all(queue, kStart + 1h), testing::ElementsAre(4));
}

TEST(Queue, KeepsAParkedPodUntilItsChangeAndItsBackOffOrTheLongestWait) {
  Queue queue;
  queue.park(PodId{1}, {}, kStart + 1s, kRoomFreed | kNodesChanged);
  queue.park(PodId{2}, {}, kStart + 1s, kStorageChanged);
  queue.notice(kRoomFreed);
  EXPECT_THAT(pop_all(queue, kStart), testing::IsEmpty());
  EXPECT_THAT(pop_all(queue, kStart + Queue::kLongestWait), testing::ElementsAre(1));
  EXPECT_THAT(pop_all(queue, kStart + 1s + Queue::kLongestWait), testing::ElementsAre(2));
}

TEST(RateLimit, AllowsABurstAndThenTheRate) {
  RateLimit limit(50, 100);
  const auto calls_at = [&](Clock::time_point now) {
    int calls = 0;
    for (; limit.wait(now) == 0s; ++calls) limit.spend(now);
    return calls;
  };
  EXPECT_EQ(calls_at(kStart), 100);
  EXPECT_EQ(calls_at(kStart + 1s), 50);
  EXPECT_EQ(calls_at(kStart + 1h), 100);
}

TEST(Reporter, DropsAndCountsTheEventsThatCannotBeSent) {
  ApiClient client({});
  ApiOutbox outbox(client, RateLimit(0, 1), [] { return true; });
  Meters meters;
  Reporter reporter(outbox, meters, Clock::now, "test");
  for (int i = 0; i < 16'384 + 7; ++i) {
    reporter.announce({Event::Reason::kScheduled, PodRef(Pod()), "berth", "note"});
  }
  EXPECT_EQ(outbox.waiting(Outbox::Lane::kEvent), 16'384U);
  EXPECT_THAT(meters.registry.scrape().body, testing::HasSubstr("\nberth_events_lost_total 7"));
}

constexpr std::string_view kRejection = R"(
{kind: Node, apiVersion: v1, metadata: {name: a}, status: {allocatable: {cpu: 4, pods: 10}}}
---
kind: Pod
apiVersion: v1
metadata: {name: failed}
spec: {nodeName: a, containers: [{name: main}]}
status:
  phase: Failed
  reason: OutOfpods
  message: "Node didn't have enough resource: pods, requested: 1, used: 10, capacity: 10"
)";

TEST(Holds, LastFromTheLatestRejectionAndDoNotAddUp) {
  Cluster cluster(inventory_from(kRejection));
  const Pod& failed = cluster.pod(pod_named(cluster, "failed"));
  const HostId host = *cluster.find_node(Symbol("a"));
  Holds holds(cluster, 300);
  holds.learn(failed, Timestamp{1000});
  holds.learn(failed, Timestamp{1100});
  EXPECT_FALSE(holds.expire(Timestamp{1399}));
  EXPECT_EQ(cluster.hold_on(host)[kPods], 10);
  EXPECT_EQ(cluster.recount(), 0U);
  EXPECT_TRUE(holds.expire(Timestamp{1400}));
  EXPECT_EQ(cluster.ledger().free(kPods, host), 10);
}

TEST(Recount, FindsAndRepairsDrift) {
  Cluster cluster(inventory_from(kRejection));
  const HostId host = *cluster.find_node(Symbol("a"));
  const_cast<NodeLedger&>(cluster.ledger()).add(Account::kUsed, kCpu, host, 1);
  EXPECT_EQ(cluster.recount(), 1U);
  EXPECT_EQ(cluster.ledger().free(kCpu, host), 4000);
}

TEST(ApiClient, FollowsAServiceAccountTokenThatRotates) {
  std::string folder = testing::TempDir() + "account-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/namespace") << "shop";
  std::ofstream(folder + "/token") << "old\n";
  const http::Server server({.address = {"127.0.0.1", 0}}, [](const http::Request& request) {
    const bool is_new = request.headers.find("Authorization") == "Bearer new";
    return http::text_response(is_new ? 200 : 401, "");
  });
  const std::string port = std::to_string(server.address().port);
  setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", 1);
  setenv("KUBERNETES_SERVICE_PORT", port.c_str(), 1);
  Access access = *in_cluster_access(folder);
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_EQ(access.ns, "shop");
  EXPECT_EQ(std::exchange(access.server, "http://127.0.0.1:" + port), "https://127.0.0.1:" + port);

  ApiClient client(access);
  EXPECT_EQ(client.send({.path = "/"}).status, 401);
  std::ofstream(folder + "/token") << "new\n";
  EXPECT_EQ(client.send({.path = "/"}).status, 200);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace berth::kube
