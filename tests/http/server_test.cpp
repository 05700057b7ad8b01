#include "http/server.h"

#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <future>
#include <latch>

#include "base/error.h"
#include "http/client.h"

namespace berth::http {
namespace {

Response name_peer(const Request& request) { return text_response(200, request.peer); }

Response ask(std::string_view host, const Server& server, Request request = {}) {
  request.target =
      "http://" + to_string({std::string(host), server.address().port}) + request.target;
  return Client().send(request);
}

bool has_ipv6() try {
  const Server probe({.address = {"::1", 0}}, name_peer);
  return true;
} catch (const InputError&) {
  return false;
}

// From here on, this thread and those that it starts are on a kernel without IPv6.
bool lose_ipv6() {
  std::array<sock_filter, 6> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(Listening, TheWildcardAnswersInBothFamilies) {
  if (!has_ipv6()) GTEST_SKIP() << "there is no IPv6 here";
  for (const Address& address :
       {Address{"0.0.0.0"}, parse_address(":0"), parse_address("[::]:0")}) {
    const Server server({.address = address}, name_peer);
    EXPECT_EQ(ask("127.0.0.1", server).body, "127.0.0.1");
    EXPECT_EQ(ask("::1", server).body, "::1");
  }
  const Server narrow({.address = parse_address("0.0.0.0:0")}, name_peer);
  EXPECT_EQ(ask("127.0.0.1", narrow).status, 200);
  EXPECT_THROW(ask("::1", narrow), ServerError);
}

TEST(Listening, TheWildcardNeedsNoIpv6) {
  std::optional<Server> server;
  std::async(std::launch::async, [&] {
    if (!lose_ipv6()) return;
    EXPECT_FALSE(has_ipv6());
    server.emplace(ServerOptions{.address = parse_address(":0")}, name_peer);
  }).get();
  if (!server) GTEST_SKIP() << "system calls cannot be filtered here";
  EXPECT_EQ(ask("127.0.0.1", *server).body, "127.0.0.1");
}

// A request's path is its lane, and the screen passes only those with a token.
ServerOptions guarded() {
  const auto lane = [](const Request& head) {
    if (head.path() == "/long") return Lane::kLong;
    return head.path() == "/unchecked" ? Lane::kUnchecked : Lane::kKnown;
  };
  const auto screen = [](const Request& head) -> std::optional<Response> {
    EXPECT_EQ(head.body, "");
    if (head.headers.find("Token")) return std::nullopt;
    return text_response(401, "who?");
  };
  return {.address = {"127.0.0.1", 0}, .workers = 1, .guard = Guard{lane, screen}};
}

TEST(Guard, DecidesWhetherABodyIsRead) {
  const Server server(guarded(), [](const Request& request) {
    return text_response(200, std::to_string(request.body.size()));
  });
  Request request{.method = "PUT", .target = "/unchecked", .body = std::string(500'000, 'x')};
  EXPECT_EQ(ask("127.0.0.1", server, request).status, 401);
  request.headers.add("Token", "good");
  EXPECT_EQ(ask("127.0.0.1", server, request).body, "500000");
}

TEST(Guard, KeepsLanesFromWaitingForEachOther) {
  std::latch all_at_work(3);
  const Server server(guarded(), [&](const Request&) {
    all_at_work.arrive_and_wait();
    return Response{};
  });
  std::vector<std::future<Response>> answers;
  for (const char* path : {"/long", "/unchecked", "/"}) {
    answers.push_back(std::async(std::launch::async, [&server, path] {
      return ask("127.0.0.1", server, {.target = path});
    }));
  }
  for (std::future<Response>& answer : answers) EXPECT_EQ(answer.get().status, 200);
}

TEST(Guard, LetsOnlySoManyWaitToBeChecked) {
  ServerOptions options = guarded();
  options.max_connections = 2;
  std::latch checking(1);
  std::latch refused(1);
  const Server server(options, [&](const Request&) {
    checking.count_down();
    refused.wait();
    return Response{};
  });
  const auto unchecked = [&] { return ask("127.0.0.1", server, {.target = "/unchecked"}).status; };
  auto first = std::async(std::launch::async, unchecked);
  checking.wait();
  EXPECT_EQ(unchecked(), 503);
  refused.count_down();
  EXPECT_EQ(first.get(), 200);
}

TEST(Server, RefusesAHeaderOfVeryManyFields) {
  const Server server({.address = {"127.0.0.1", 0}}, name_peer);
  Request request;
  for (int field = 0; field < 300; ++field) request.headers.add(std::to_string(field), "a");
  EXPECT_EQ(ask("127.0.0.1", server, request).status, 431);
}

}  // namespace
}  // namespace berth::http
