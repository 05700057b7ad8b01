#pragma once

#include <optional>
#include <string>
#include <vector>

#include "http/message.h"
#include "http/url.h"

namespace berth::console {

// Decides who may use the console.
class Gate {
 public:
  virtual ~Gate() = default;

  // False for a name that is not the console's, which is how a page from elsewhere would reach it
  // by DNS rebinding.
  virtual bool knows_host(const http::Request& request) const = 0;

  struct Refusal {
    // 401 or 403.
    int status;
    // It tells the reader what to do.
    std::string why;
  };
  // nullopt if the caller may ask about the cluster. May throw ServerError.
  virtual std::optional<Refusal> turn_away(const http::Request& request) const = 0;
};

// Admits whoever has the one token, or everybody if there is none.
class TokenGate final : public Gate {
 public:
  // `hosts` are the names by which it may be reached, besides its own address. Throws InputError if
  // that address is not loopback and the token is empty, or if the token is easy to guess.
  TokenGate(const http::Address& listen, std::vector<std::string> hosts, std::string token);

  bool knows_host(const http::Request& request) const override;
  std::optional<Refusal> turn_away(const http::Request& request) const override;

 private:
  bool is_local_;
  std::vector<std::string> hosts_;
  std::string token_;
};

// Whether a browser says that a page of another origin made the request.
bool is_cross_origin(const http::Request& request);

}  // namespace berth::console
