#pragma once

#include "kube/devices/problem.h"

namespace berth::kube {

// What kube-scheduler 1.34 makes of a problem that has a solution. Its allocateDevice() draws on a
// device's counters before it checks the constraints, and does not give them back if those fail. So
// it may come upon a later solution, or none.
//
// nullopt if the fault cannot bear on the problem, or if it takes too long to tell.
std::optional<DeviceSolution> solve_with_leaks(const DeviceProblem& problem);

}  // namespace berth::kube
