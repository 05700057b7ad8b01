#include "kube/input/predecoder.h"

#include "kube/input/recognition.h"
#include "kube/input/strict.h"

namespace berth::kube {

std::optional<Predecoded> Predecoder::decode(const Kind& kind, Value object) try {
  const bool is_manifest = is_new(object);
  if (is_manifest && is_outside_release(object)) return std::nullopt;
  Decoded decoded = decoder_.decode(kind, object);
  if (is_manifest) {
    SpecChecks of_other_kinds;
    SpecChecks& checks =
        std::holds_alternative<Pod>(decoded) ? decoder_.spec_checks() : of_other_kinds;
    if (!check_manifest(kind, object, checks.is_strictly_right).empty()) return std::nullopt;
    checks.is_strictly_right = true;
  }
  // A field is named once, so only the first object that has it is left to the loader.
  const std::size_t named = unknown_.found().size();
  unknown_.scan(kind, object, decoded, decoder_);
  if (unknown_.found().size() != named) return std::nullopt;
  return Predecoded{&kind, std::move(decoded), decoder_.newest()};
} catch (const InputError&) {
  return std::nullopt;
}

std::any Predecoder::operator()(Value object) {
  if (!object.is(Value::Type::kObject)) return {};
  const Kind* kind = find_kind(text_of(object["kind"]), text_of(object["apiVersion"]));
  std::optional<Predecoded> early = kind != nullptr ? decode(*kind, object) : std::nullopt;
  return early ? std::any(std::move(*early)) : std::any();
}

}  // namespace berth::kube
