#include "kube/live/release_watch.h"

#include <gtest/gtest.h>

namespace berth::kube {
namespace {

Version served(int minor) { return {Version::Source::kServer, minor, 0}; }

// How many times the answer must come until it is chosen.
int answers_until(OldestRelease& release, int minor) {
  int answers = 0;
  for (; release.chosen().minor != minor && answers < 1000; ++answers) release.hear(served(minor));
  return answers;
}

TEST(OldestRelease, GrowsWaryOfAServerThatSeldomAnswers) {
  OldestRelease release(served(32));
  EXPECT_EQ(answers_until(release, 33), 30);
  EXPECT_EQ(answers_until(release, 32), 1);
  EXPECT_EQ(answers_until(release, 33), 60);
}

TEST(OldestRelease, RisesOnlyToTheOldestOfTheLaterOnes) {
  OldestRelease release(served(32));
  for (int i = 0; i < 30; ++i) release.hear(served(i == 7 ? 33 : 34));
  EXPECT_EQ(release.chosen().minor, 33);
}

TEST(OldestRelease, TakesAnyAnswerOverAGuess) {
  OldestRelease release{Version()};
  EXPECT_EQ(answers_until(release, 36), 1);
}

}  // namespace
}  // namespace berth::kube
