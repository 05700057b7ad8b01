#pragma once

#include <memory>

#include "kube/model/devices.h"

namespace berth::kube {

// One of the CEL expressions that select devices. It is compiled once, and evaluated once for all
// the devices that are alike in what it reads.
class DeviceSelector {
 public:
  struct Answer {
    enum class Kind : std::uint8_t {
      kNo,
      kYes,
      kError,        // kube-scheduler gets this error too.
      kUnsupported,  // berth cannot evaluate the expression.
    };

    Kind kind = Kind::kNo;
    std::string error;
  };
  // An attribute or a capacity that the expression names.
  struct Input {
    QualifiedName name;
    bool is_capacity = false;
  };

  explicit DeviceSelector(std::string_view expression);
  DeviceSelector(DeviceSelector&&) noexcept;
  ~DeviceSelector();

  // Why berth cannot evaluate it. Empty if it can.
  const std::string& refusal() const;
  const std::vector<Input>& inputs() const;
  // Whether it may also read attributes that it does not name.
  bool reads_any_attribute() const;

  // Valid until the next call.
  const Answer& ask(const Symbol& driver, const Device& device);
  // The plain twin, which remembers nothing.
  Answer evaluate(const Symbol& driver, const Device& device) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::kube
