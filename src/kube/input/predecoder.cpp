#include "kube/input/predecoder.h"

#include "kube/input/recognition.h"
#include "kube/input/strict.h"

namespace berth::kube {

std::any Predecoder::operator()(Value object) try {
  if (!object.is(Value::Type::kObject)) return {};
  const Kind* kind = find_kind(text_of(object["kind"]), text_of(object["apiVersion"]));
  if (kind == nullptr) return {};
  if (is_new(object) &&
      (is_outside_release(object) || !check_manifest(*kind, object, passed_).empty())) {
    return {};
  }
  Decoded decoded = decoder_.decode(*kind, object);
  // A field is named once, so only the first object that has it is left to the loader.
  const std::size_t named = unknown_.found().size();
  if (!is_checked_strictly(*kind, object, decoded)) {
    unknown_.scan(*kind, object, decoder_.unknown());
  }
  if (unknown_.found().size() != named) return {};
  return Predecoded{kind, std::move(decoded), decoder_.newest()};
} catch (const InputError&) {
  return {};
}

}  // namespace berth::kube
