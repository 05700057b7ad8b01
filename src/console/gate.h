#pragma once

#include <string>
#include <vector>

#include "http/message.h"
#include "http/url.h"

namespace berth::console {

// Decides who may use the console.
class Gate {
 public:
  // `hosts` are the names by which it may be reached, besides its own address. Throws InputError if
  // that address is not loopback and the token is empty, or if the token is easy to guess.
  Gate(const http::Address& listen, std::vector<std::string> hosts, std::string token);

  // False for a name that is not the console's, which is how a page from elsewhere would reach it
  // by DNS rebinding.
  bool knows_host(const http::Request& request) const;
  // True if none is needed.
  bool has_token(const http::Request& request) const;

 private:
  bool is_local_;
  std::vector<std::string> hosts_;
  std::string token_;
};

// Whether a browser says that a page of another origin made the request.
bool is_cross_origin(const http::Request& request);

}  // namespace berth::console
