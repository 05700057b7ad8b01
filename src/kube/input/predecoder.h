#pragma once

#include <any>

#include "kube/input/loader.h"

namespace berth::kube {

// Checks and decodes objects the quick way, on any thread. It leaves to the loader each one that
// calls for an error or a remark, so those come as they would without it.
class Predecoder {
 public:
  explicit Predecoder(Symbol default_namespace) : decoder_(std::move(default_namespace)) {}

  std::optional<Predecoded> decode(const Kind& kind, Value object);
  // For an object that names its kind: a Predecoded, or nothing.
  std::any operator()(Value object);

 private:
  Decoder decoder_;
  UnknownFields unknown_;
};

}  // namespace berth::kube
