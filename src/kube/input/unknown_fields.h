#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "kube/model/decode.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// Finds what a later release may have put into objects, and that may bear on where pods go. It
// names each field or value once, with the first object that has it.
class UnknownFields {
 public:
  // The decoder has just decoded the object. It remembers which specs were scanned, so
  // it must not be used with another UnknownFields.
  void scan(const Kind& kind, Value object, const Decoded& decoded, Decoder& decoder);
  // In the order in which they were met.
  std::span<const Unchecked> found() const { return found_; }

 private:
  class Walk;

  std::set<std::string> named_;
  std::vector<Unchecked> found_;
};

}  // namespace berth::kube
