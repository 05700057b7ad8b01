#pragma once

#include <functional>

#include "kube/model/encode.h"
#include "kube/saving/sources.h"

namespace berth::kube {

// Writes the items of a saved result.
class ItemWriter {
 public:
  // Each part of a patch writes fields of that part of the object.
  struct Patch {
    std::function<void(Writer&)> metadata;
    std::function<void(Writer&)> spec;
    std::function<void(Writer&)> status;
  };

  explicit ItemWriter(Writer& writer) : writer_(writer) {}

  // As it was read.
  void copy(const Sources::Entry& source);
  // As a server would have stored it, and with the patch.
  void store(const Sources::Entry& source, const Patch& patch = {});
  // From the books.
  template <typename T>
  void encode(std::string_view kind, const T& object) {
    writer_.object([&] {
      writer_.field("apiVersion", find_kind(kind, "")->api_version).field("kind", kind);
      kube::encode(writer_, object);
    });
  }

 private:
  Writer& writer_;
  JsonParser parser_;
  JsonParser patch_parser_;
};

}  // namespace berth::kube
