#pragma once

#include <stdexcept>

namespace berth {

// Bad usage or input. The message names the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A server could not be reached, or refused.
class ServerError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace berth
