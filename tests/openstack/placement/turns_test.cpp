#include "openstack/placement/api/turns.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "openstack/placement/cloud/tree_search.h"

namespace berth::placement {
namespace {

TEST(Turns, LetOnlySoManyWorkAtOnce) {
  Turns turns(2);
  std::atomic<int> working = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Turns::Turn turn(turns);
      for (int round = 0; round < 200; ++round) {
        EXPECT_LE(++working, 2);
        std::this_thread::yield();
        --working;
        turn.yield();
      }
    });
  }
}

TEST(Turns, LetAShortSearchPassALongOne) {
  Turns turns(1);
  Turns::Turn long_one(turns);
  std::atomic<bool> passed = false;
  const std::jthread short_one([&] {
    const Turns::Turn turn(turns);
    passed = true;
  });
  Budget budget([&] {
    while (!passed) long_one.yield();
  });
  budget.spend(Budget::kUnits / 10);
  EXPECT_TRUE(passed);
}

}  // namespace
}  // namespace berth::placement
