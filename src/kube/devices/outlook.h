#pragma once

#include <span>

#include "kube/devices/hand.h"

namespace berth::kube {

// Whether a search for the option can end in an error.
bool can_go_wrong(const DeviceProblem::Option& option);

// Whether a search can still come upon a solution or an error, as far as counting tells. The option
// at hand needs so many more of the `open` picks, which it could each take now.
//
// It counts each request's candidates, by the values of its constraints too; matches requests to
// devices; and adds up the least that they draw on each family of budgets. `work` grows by about
// the number of candidates that it has looked at.
bool has_prospects(const Hand& hand, std::span<const Hand::Pick> open, std::int64_t needed,
                   std::int64_t& work);

}  // namespace berth::kube
