// The guard's books and its certificate, with the clock in the test's hands.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/intern.h"
#include "kube/fixtures.h"
#include "kube/live/guard/bookings.h"
#include "kube/live/guard/guard_certificate.h"
#include "kube/live/holds.h"

namespace berth::kube {
namespace {

using enum Ruling::Kind;

class BookingsTest : public testing::Test {
 protected:
  static constexpr const char* kNodes = R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 2, pods: 9}}}
---
{kind: Node, metadata: {name: b}, status: {allocatable: {cpu: 2, pods: 9}}}
)";

  // It takes half of a node.
  static Pod pod(std::string_view name, std::string_view node = "a") {
    const Cluster read(inventory_from(fmt::format(
        "{0}---\n{{kind: Pod, metadata: {{name: {1}, uid: {1}}}, status: {{phase: Pending}}, spec: "
        "{{nodeName: \"{2}\", containers: [{{resources: {{requests: {{cpu: 1}}}}}}]}}}}",
        kNodes, name, node)));
    return read.pod(pod_named(read, name));
  }
  Ruling create(const Pod& made, const FreshLook& look = {}) {
    return bookings_.rule(
        {.pod = {made.ns, Symbol(made.name)}, .uid = made.uid, .node = made.node, .created = made},
        look, now_);
  }
  Ruling bind(std::string_view name, std::string_view node) {
    return bookings_.rule({.pod = {Symbol("default"), Symbol(name)}, .node = Symbol(node)}, {},
                          now_);
  }
  Bookings::Seen see(const Pod& seen) {
    const Bookings::Seen result = bookings_.see(seen, /*gone=*/false);
    cluster_.put(seen);
    return result;
  }
  FreshLook look_at(std::vector<Pod> pods, Ruling doubtful) const {
    return {.site = std::make_shared<FreshLook::Site>(
                FreshLook::Site{cluster_.node(host_at(0)), std::move(pods)}),
            .residents = std::move(doubtful.residents)};
  }
  Sum free_on(std::size_t host) const { return cluster_.ledger().free(kCpu, host_at(host)); }

  Cluster cluster_{inventory_from(kNodes)};
  Bookings bookings_{cluster_, Symbol("kube-system")};
  Clock::time_point now_;
};

TEST_F(BookingsTest, CountsAPodOnceFromItsGrantUntilItIsSeen) {
  EXPECT_EQ(create(pod("p")).kind, kAllowed);
  EXPECT_EQ(create(pod("p")).kind, kAllowed);
  EXPECT_EQ(free_on(0), 1000);
  EXPECT_FALSE(see(pod("p")).is_missed);
  EXPECT_EQ(free_on(0), 1000);
  EXPECT_TRUE(see(pod("unasked")).is_missed);
  EXPECT_EQ(cluster_.recount(), 0);
}

TEST_F(BookingsTest, GivesBackTheRoomOfARequestThatCameToNothing) {
  create(pod("p"));
  EXPECT_FALSE(bookings_.expire(now_ + Bookings::kLife - std::chrono::seconds(1)));
  EXPECT_TRUE(bookings_.expire(now_ + Bookings::kLife));
  EXPECT_EQ(free_on(0), 2000);
}

TEST_F(BookingsTest, FreesTheNodeOfTheBindingThatHasLost) {
  see(pod("p", ""));
  EXPECT_EQ(bind("p", "a").kind, kAllowed);
  EXPECT_EQ(bind("p", "b").kind, kAllowed);
  EXPECT_FALSE(see(pod("p", "")).frees_room);
  EXPECT_TRUE(see(pod("p", "b")).frees_room);
  EXPECT_EQ(std::pair(free_on(0), free_on(1)), std::pair(Sum{2000}, Sum{1000}));
}

TEST_F(BookingsTest, BelievesAFreshLookThatAPodHasGoneButGrantsItsRoomOnlyOnce) {
  see(pod("gone"));
  see(pod("stays"));
  const FreshLook look = look_at({pod("stays")}, create(pod("p")));
  EXPECT_EQ(create(pod("p"), look).kind, kAllowed);
  EXPECT_THAT(create(pod("q"), look).refusal, testing::HasSubstr("counting 1 pod on the way"));
}

TEST_F(BookingsTest, DoesNotTakeAPodThatCameAfterTheLookForOneThatHasGone) {
  see(pod("gone"));
  create(pod("booked"));
  const FreshLook look = look_at({}, create(pod("p")));
  see(pod("booked"));
  see(pod("later"));
  EXPECT_EQ(create(pod("p"), look).kind, kRefused);
}

TEST_F(BookingsTest, DoesNotCountTwiceAPodThatOnlyTheLookShows) {
  see(pod("gone"));
  create(pod("booked"));
  EXPECT_EQ(create(pod("p"), look_at({pod("booked")}, create(pod("p")))).kind, kAllowed);
}

TEST_F(BookingsTest, LetsTheBindingOfAnUnseenPodThroughOnlyIfTheServerIsOutOfReach) {
  const RoomRequest request{.pod = {Symbol("default"), Symbol("p")}, .node = Symbol("a")};
  EXPECT_EQ(bookings_.rule(request, {}, now_).doubt, Ruling::Doubt::kAboutPod);
  EXPECT_EQ(bookings_.rule(request, {FreshLook::Search::kBusy}, now_).kind, kRefused);
  EXPECT_EQ(bookings_.rule(request, {FreshLook::Search::kFailed}, now_).kind, kUnchecked);
}

TEST_F(BookingsTest, APodWhoseNameIsTakenCannotSlipInAsTheOtherGoes) {
  Pod old = pod("p", "b");
  old.uid = "old";
  see(old);
  EXPECT_TRUE(create(pod("p"), {FreshLook::Search::kDone, old}).is_name_taken);
  EXPECT_EQ(create(pod("p", "b"), {FreshLook::Search::kDone, old}).kind, kAllowed);
  EXPECT_EQ(bookings_.size(), 0);
  EXPECT_EQ(create(pod("p"), {FreshLook::Search::kBusy}).kind, kAllowed);
  see(old);
  EXPECT_EQ(bookings_.size(), 1);
}

TEST_F(BookingsTest, RefusesNothingForAHold) {
  Amounts hold;
  hold.at(kCpu) = 2000;
  cluster_.set_hold(host_at(0), hold);
  EXPECT_EQ(create(pod("p")).kind, kAllowed);
  EXPECT_EQ(count_overbooked(cluster_), 0);
}

TEST_F(BookingsTest, AClosedNodeOpensAgainAndThenClosesAtTheFirstRejection) {
  Holds holds(cluster_, 300);
  Pod failed = pod("p");
  failed.failure = intern(Verdict{"UnexpectedAdmissionError", "no healthy devices"});
  holds.learn(failed, Timestamp{0});
  EXPECT_EQ(holds.closed_nodes(Timestamp{0}), 0);
  holds.learn(failed, Timestamp{10});
  EXPECT_FALSE(holds.expire(Timestamp{309}));
  EXPECT_EQ(holds.closed_nodes(Timestamp{309}), 1);
  EXPECT_TRUE(holds.expire(Timestamp{310}));
  holds.learn(failed, Timestamp{320});
  EXPECT_EQ(holds.closed_nodes(Timestamp{320}), 1);
}

Timestamp days_from_now(double days) {
  return Timestamp{static_cast<std::int64_t>(wall_time()) +
                   static_cast<std::int64_t>(days * 86400)};
}

TEST(GuardCertificateTest, ServesASuccessorOnlyOnceTheBundleHasHadItForAWhile) {
  GuardCertificate certificate("berth-guard.kube-system.svc", "", wall_time());
  const std::string first = certificate.own().certificate;
  EXPECT_TRUE(http::is_for_host(first, "berth-guard.kube-system.svc"));
  EXPECT_EQ(certificate.tend(first, days_from_now(14)), first);
  const std::string both = certificate.tend(first, days_from_now(16));
  EXPECT_EQ(http::certificates_in(both).size(), 2);
  EXPECT_EQ(certificate.tend(first, days_from_now(17)), both);
  EXPECT_EQ(certificate.tend(both, days_from_now(18)), both);
  EXPECT_EQ(certificate.own().certificate, first);
  certificate.tend(both, days_from_now(18.01));
  EXPECT_EQ(first + certificate.own().certificate, both);
  EXPECT_EQ(certificate.tend(both, days_from_now(30.5)), certificate.own().certificate);
}

TEST(GuardCertificateTest, TheBundleDoesNotGrowWithEveryRestart) {
  std::string bundle;
  GuardCertificate steady("127.0.0.1", "", wall_time());
  for (int restart = 0; restart < 40; ++restart) {
    bundle = GuardCertificate("127.0.0.1", "", wall_time()).tend(bundle, wall_time());
    bundle = steady.tend(bundle, wall_time());
    ASSERT_THAT(bundle, testing::HasSubstr(steady.own().certificate));
  }
  EXPECT_EQ(http::certificates_in(bundle).size(), 16);
}

}  // namespace
}  // namespace berth::kube
