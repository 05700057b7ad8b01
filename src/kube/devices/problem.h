#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <vector>

#include "base/interned.h"
#include "ledger/quantity.h"

namespace berth::kube {

// The choice of devices for one pod's claims on one node, in numbers alone. Nodes with like
// hardware in like use pose the same problem.
struct DeviceProblem {
  template <typename T>
  using Few = absl::InlinedVector<T, 8>;

  // A counter, or a capacity of a shareable device.
  struct Budget {
    Quantity left;
    // The same for those of one name.
    std::uint32_t family = 0;

    BERTH_VALUE(Budget, left, family)
  };
  struct Draw {
    std::uint32_t budget = 0;
    Quantity amount;

    BERTH_VALUE(Draw, budget, amount)
  };
  struct Device {
    bool is_shareable = false;
    // On counters. A shareable device draws only for its first share.
    std::vector<Draw> draws;

    BERTH_VALUE(Device, is_shareable, draws)
  };
  struct Candidate {
    enum class Kind : std::uint8_t {
      kUsable,
      kBarred,  // An option for all devices needs it, and cannot have it.
      kFault,   // To come upon it while it is free is an error.
    };

    std::uint32_t device = 0;
    Kind kind = Kind::kUsable;
    // On the device's own capacities.
    std::vector<Draw> shares;

    BERTH_VALUE(Candidate, device, kind, shares)
  };
  struct Option {
    // Unset for all of its candidates.
    std::optional<std::int64_t> count;
    // It may have a device that an earlier claim has.
    bool is_admin = false;
    absl::InlinedVector<std::uint32_t, 2> constraints;
    // In order of device.
    Few<Candidate> candidates;

    std::int64_t size() const { return count.value_or(std::ssize(candidates)); }
    BERTH_VALUE(Option, count, is_admin, constraints, candidates)
  };
  struct Request {
    std::uint32_t claim = 0;
    absl::InlinedVector<Option, 1> options;

    BERTH_VALUE(Request, claim, options)
  };
  struct Constraint {
    static constexpr std::int32_t kNoValue = -1;

    bool is_distinct = false;
    // By device. Each is less than the number of devices.
    Few<std::int32_t> values;

    BERTH_VALUE(Constraint, is_distinct, values)
  };

  Few<Device> devices;
  std::vector<Budget> budgets;
  absl::InlinedVector<Constraint, 1> constraints;
  // In order of claim.
  absl::InlinedVector<Request, 1> requests;

  BERTH_VALUE(DeviceProblem, devices, budgets, constraints, requests)
};

// What a depth-first search comes upon first, if it takes requests, options and candidates in
// order.
struct DeviceSolution {
  enum class Kind : std::uint8_t {
    kNone,
    kFound,
    kFault,   // A candidate of that kind.
    kMisfit,  // A constraint rules out a device of an option for all.
    kTooHard,
  };
  struct Pick {
    std::uint32_t request = 0;
    std::uint32_t option = 0;
    std::uint32_t candidate = 0;

    bool operator==(const Pick&) const = default;
  };

  Kind kind = Kind::kNone;
  // In order. For a fault or a misfit, just the one to blame.
  DeviceProblem::Few<Pick> picks;

  bool operator==(const DeviceSolution&) const = default;
};

}  // namespace berth::kube
