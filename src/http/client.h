#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "http/message.h"

namespace berth::http {

// A certificate, a chain of them or a key: as a file, or as the text that one would hold.
struct Pem {
  std::string file;
  std::string text;
};

struct ClientOptions {
  Pem authorities;  // Without any, the system's are trusted.
  Pem certificate;
  Pem key;
  bool verify_server = true;
  // A URL, or empty for none. If it is not set, the environment decides as it does for curl.
  std::optional<std::string> proxy;
  // HOST:PORT to connect to in place of the URL's, whose name the certificate must still bear.
  std::string connect_to;
  bool accept_compressed = false;
  // For the whole of send(). For stream(), the longest silence.
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
};

// An HTTP(S) client that keeps its connections. Any number of threads may use one at once.
// It follows no redirect, so a token goes only where it was sent.
class Client {
 public:
  explicit Client(ClientOptions options = {});

  // Any status is an answer. Throws ServerError if none came.
  Response send(const Request& request);

  // Hands the body of a 2xx answer to `receive` as it arrives, in pieces cut anywhere. Any other
  // answer comes back whole. Returns when the body ends, or within a second of a request to stop
  // (with status 0 if nothing had come). Throws ServerError if the connection fails or is cut, and
  // whatever `receive` throws.
  using Receiver = std::function<void(std::string_view)>;
  Response stream(const Request& request, const Receiver& receive, std::stop_token stop = {});

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle borrow();
  Response exchange(const Request& request, const Receiver* receive, std::stop_token stop);

  ClientOptions options_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

// How a request of a Multiplexer has ended. If no answer came, the status is 0 and the body says
// why.
struct Ending : Response {
  // If false, the server has seen nothing of the request.
  bool was_sent = true;
};

// Many requests at once from one thread, over one connection where the server speaks HTTP/2.
// Destroying it abandons those in flight.
class Multiplexer {
 public:
  using Done = std::function<void(Ending)>;

  // `may_send` is asked just before a request's headers leave, and again before its body does. If
  // it says no, the request ends without an answer.
  explicit Multiplexer(std::function<bool()> may_send);
  ~Multiplexer();

  // An answer with a longer body than `most_bytes` counts as none.
  void start(std::shared_ptr<const ClientOptions> options, Request request, Done done,
             std::size_t most_bytes = std::string::npos);
  std::size_t in_flight() const;
  // Abandons those in flight, without a word to their callers.
  void cancel_all();
  // Waits for the network or for wake(), at most so long. Then calls back for what has ended. The
  // caller's lock, if any, is let go for the wait alone.
  void poll(std::chrono::milliseconds longest, std::timed_mutex* held = nullptr);
  // The only call that another thread may make.
  void wake();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::http
