#pragma once

#include <cstdint>
#include <string>

#include "kube/input/loader.h"

namespace berth::console {

// Goes up whenever the objects change.
enum class Edition : std::int64_t {};

// Where the console has its objects from. Any thread may call it.
class Feed {
 public:
  enum class State : std::uint8_t {
    kFixed,    // From files, which are read once.
    kLoading,  // There is nothing to read yet.
    kLive,
    kStale,  // The cluster cannot be reached. The objects are those last seen.
  };
  struct Status {
    State state = State::kFixed;
    // The files or the server, for a person.
    std::string source;
    // Why the cluster cannot be reached, if it cannot.
    std::string trouble;
    Edition edition{};
  };

  virtual ~Feed() = default;
  virtual Status status() const = 0;
  // The objects as a command would have read them, no older than the last status. It is called once
  // for each edition.
  virtual kube::Input read() = 0;
};

class FixedFeed final : public Feed {
 public:
  FixedFeed(std::string source, kube::Input input)
      : source_(std::move(source)), input_(std::move(input)) {}

  Status status() const override { return {.source = source_}; }
  kube::Input read() override { return std::move(input_); }

 private:
  std::string source_;
  kube::Input input_;
};

}  // namespace berth::console
