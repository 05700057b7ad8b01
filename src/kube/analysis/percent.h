#pragma once

#include <string>

#include "ledger/ids.h"

namespace berth::kube {

// "62%", rounded down as kubectl does, or "-" of nothing. Every share that berth prints is written
// by this, and the console's format.js rounds as it does.
std::string percent(Amount part, Amount whole);

}  // namespace berth::kube
