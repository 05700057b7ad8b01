#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/model/decode.h"

// Telling what a file or an object is, when it does not say or berth does not read it.

namespace berth::kube {

// Whether a file in a folder or an archive may hold manifests, by its name.
bool may_hold_manifests(std::string_view path);
// Whether a file that starts so was meant to.
bool looks_like_manifests(std::string_view head);
// For a file that is known for something else: what it is, and what to run instead.
std::optional<std::string> advice_for(std::string_view head);

// The kind of an item that does not name it, where the item itself leaves no doubt.
const Kind* kind_by_content(Value item);
// The kind that a file of a dump is named for, as in pods/default.json and nodes.yaml.
const Kind* kind_by_path(std::string_view path);

// Whether an object of a kind that berth does not read looks as if an operator made pods for it.
bool may_make_pods(Value object);

}  // namespace berth::kube
