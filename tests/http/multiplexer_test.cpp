#include <gtest/gtest.h>

#include <atomic>

#include "http/client.h"
#include "http/server.h"

namespace berth::http {
namespace {

TEST(Multiplexer, AsksForLeaveBeforeTheHeadersAndAgainBeforeTheBody) {
  std::atomic<int> arrived = 0;
  const Server server({.address = {"127.0.0.1", 0}}, [&](const Request& request) {
    ++arrived;
    return text_response(200, request.body);
  });
  const auto send_with_leave = [&](int times) {
    Multiplexer multiplexer([&] { return times-- > 0; });
    std::optional<Ending> answer;
    multiplexer.start(std::make_shared<ClientOptions>(ClientOptions{.proxy = ""}),
                      {"POST", "http://" + to_string(server.address()), {}, "binding"},
                      [&](Ending ending) { answer = std::move(ending); });
    while (!answer) multiplexer.poll(std::chrono::milliseconds(100));
    return *answer;
  };
  EXPECT_EQ(send_with_leave(0).status, 0);
  EXPECT_FALSE(send_with_leave(0).was_sent);
  EXPECT_EQ(send_with_leave(1).status, 0);
  EXPECT_EQ(send_with_leave(100).body, "binding");
  EXPECT_EQ(arrived, 1);
}

}  // namespace
}  // namespace berth::http
