#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <future>
#include <optional>
#include <thread>

#include "base/error.h"
#include "http/client.h"
#include "http/metrics.h"
#include "http/server.h"

namespace berth::http {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

Response echo(const Request& request) {
  if (request.path() == "/fail") throw std::logic_error("a secret");
  return {201,
          {{"Seen", request.method + " " + percent_decode(request.target)}},
          request.body + std::string(request.headers.find("x-tail").value_or(""))};
}

ServerOptions on_loopback() { return {.address = {"127.0.0.1", 0}, .max_body_bytes = 1000}; }

std::string url_of(const Server& server) { return "http://" + to_string(server.address()); }

// A client that sends exactly what it is told.
class Socket {
 public:
  explicit Socket(const Server& server) : descriptor_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(server.address().port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  ~Socket() { close(descriptor_); }

  // Everything that the server says until it closes the connection.
  std::string exchange(std::string_view text) const {
    send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL);
    std::string answer;
    for (char byte = 0; read(descriptor_, &byte, 1) == 1;) answer += byte;
    return answer;
  }

 private:
  int descriptor_;
};

TEST(Server, AnswersAClient) {
  const Server server(on_loopback(), echo);
  const Response response = Client().send({.method = "PUT",
                                           .target = url_of(server) + "/a?b",
                                           .headers = {{"X-Tail", "!"}},
                                           .body = "hi"});
  EXPECT_EQ(response.status, 201);
  EXPECT_EQ(response.headers.find("seen"), "PUT /a?b");
  EXPECT_EQ(response.body, "hi!");
}

TEST(Server, KeepsAFailureToItself) {
  const Server server(on_loopback(), echo);
  const Response response = Client().send({.target = url_of(server) + "/fail"});
  EXPECT_EQ(response.status, 500);
  EXPECT_THAT(response.body, Not(HasSubstr("secret")));
}

TEST(Server, AnswersPipelinedAndChunkedRequestsInOrder) {
  const Server server(on_loopback(), echo);
  const std::string answer = Socket(server).exchange(
      "PUT /1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n\r\n"
      "HEAD /2%0D%0AForged:1 HTTP/1.1\r\nX-Tail: z\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(answer, HasSubstr("\r\n\r\nabcHTTP/1.1 201"));
  EXPECT_THAT(answer, EndsWith("Seen: HEAD /2\r\nContent-Length: 1\r\nConnection: close\r\n\r\n"));
}

TEST(Server, RefusesWhatIsTooLargeOrMalformed) {
  const Server server(on_loopback(), echo);
  const std::string large(1 << 20, 'x');
  EXPECT_EQ(Client().send({.method = "PUT", .target = url_of(server), .body = large}).status, 413);
  EXPECT_THAT(
      Socket(server).exchange("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n"),
      StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(Socket(server).exchange("GET / HTTP/1.1\r\nA: " + large), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(Socket(server).exchange("hello there\r\n\r\n"), StartsWith("HTTP/1.1 400"));
}

TEST(Server, ClosesAConnectionThatNeverFinishesItsRequest) {
  ServerOptions options = on_loopback();
  options.idle_timeout = std::chrono::seconds(1);
  const Server server(options, echo);
  EXPECT_EQ(Socket(server).exchange("GET / HT"), "");
}

TEST(Server, MakesRoomByDroppingTheIdlestConnection) {
  ServerOptions options = on_loopback();
  options.max_connections = 1;
  const Server server(options, echo);
  const Socket idle(server);
  EXPECT_EQ(Client().send({.target = url_of(server)}).status, 201);
  EXPECT_EQ(idle.exchange(""), "");
}

TEST(Server, FinishesARequestThatBeganBeforeItStopped) {
  std::promise<void> began;
  std::promise<void> stopping;
  std::optional<Server> server(std::in_place, on_loopback(), [&](const Request&) {
    began.set_value();
    stopping.get_future().wait();
    return text_response(200, "done");
  });
  const Socket idle(*server);
  auto answer = std::async([url = url_of(*server)] { return Client().send({.target = url}); });
  began.get_future().wait();
  const std::jthread stopper([&] { server.reset(); });
  EXPECT_EQ(idle.exchange(""), "");
  stopping.set_value();
  EXPECT_EQ(answer.get().body, "done");
}

TEST(Server, NamesWhatItCannotUse) {
  const Server first(on_loopback(), echo);
  EXPECT_THAT([&] { Server({.address = first.address()}, echo); },
              ThrowsMessage<InputError>(HasSubstr("already in use")));
  EXPECT_THAT([&] { Server({.address = first.address(), .certificate_file = "no.pem"}, echo); },
              ThrowsMessage<InputError>(HasSubstr("no.pem")));
}

TEST(Client, KeepsPasswordsOutOfItsErrors) {
  const std::string closed = to_string(Server(on_loopback(), echo).address());
  EXPECT_THAT([&] { Client().send({.target = "http://me:secret@" + closed + "/?secret"}); },
              ThrowsMessage<ServerError>(AllOf(HasSubstr(closed), Not(HasSubstr("secret")))));
  EXPECT_THROW(Client().send({.target = "http://" + closed, .headers = {{"A", "b\r\nC: d"}}}),
               InputError);
}

TEST(Client, StreamsOnlyASuccess) {
  const Server server(on_loopback(), echo);
  Client client;
  std::string received;
  const auto receive = [&](std::string_view piece) { received += piece; };
  EXPECT_EQ(client.stream({.target = url_of(server), .body = "hi"}, receive).body, "");
  EXPECT_EQ(client.stream({.target = url_of(server) + "/fail"}, receive).body, "Internal error.\n");
  EXPECT_EQ(received, "hi");
  EXPECT_THROW(client.stream({.target = url_of(server), .body = "hi"},
                             [](std::string_view) { throw std::range_error("mine"); }),
               std::range_error);
}

TEST(Client, StopsWaitingWhenAsked) {
  std::stop_source stop;
  std::promise<void> given_up;
  const Server server(on_loopback(), [&](const Request&) {
    stop.request_stop();
    given_up.get_future().wait();
    return text_response(200, "late");
  });
  EXPECT_EQ(Client().stream({.target = url_of(server)}, {}, stop.get_token()).status, 0);
  given_up.set_value();
}

TEST(Url, QueriesSurviveARoundTrip) {
  EXPECT_THAT(parse_query("a=b+c%21&&d&a=%zz="),
              ElementsAre(Parameter{"a", "b c!"}, Parameter{"d", ""}, Parameter{"a", "%zz="}));
  const std::vector<Parameter> odd{{"a&b", std::string("= +%\0é", 7)}, {"c", ""}};
  EXPECT_EQ(parse_query(format_query(odd)), odd);
}

TEST(Url, KnowsLoopback) {
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "localhost:1"}) {
    EXPECT_TRUE(is_loopback(parse_address(text))) << text;
    EXPECT_EQ(to_string(parse_address(text)), text);
  }
  for (const char* text : {":1", "0.0.0.0:1", "[::]:1", "127.0.0.1.example.org:1"}) {
    EXPECT_FALSE(is_loopback(parse_address(text))) << text;
  }
  EXPECT_THROW(parse_address("localhost"), InputError);
  EXPECT_THROW(parse_address("localhost:65536"), InputError);
}

TEST(Accept, TheMostExactRangeDecides) {
  EXPECT_EQ(acceptance("text/html, */*;q=0.5", "application/json"), 0.5);
  EXPECT_EQ(acceptance("*/*, application/json; q=0", "application/json"), 0);
  EXPECT_EQ(acceptance("Application/*", "application/json"), 1);
  EXPECT_EQ(acceptance("text/plain", "application/json"), 0);
}

TEST(Metrics, AreScrapedAsText) {
  Metrics metrics;
  const Metrics::Recorder count = metrics.counter("things_total", "Things.");
  count({{"kind", "a"}}, 2);
  count({{"kind", "a"}}, 1);
  metrics.gauge("level", "Level.")({}, 7);
  metrics.histogram("wait_seconds", "Waits.", {1, 2})({}, 1.5);
  EXPECT_THAT(metrics.scrape().body,
              AllOf(HasSubstr("things_total{kind=\"a\"} 3"), HasSubstr("level 7"),
                    HasSubstr("wait_seconds_bucket{le=\"2\"} 1")));
}

}  // namespace
}  // namespace berth::http
