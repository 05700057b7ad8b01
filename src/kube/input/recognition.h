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

// These take anything: what is of another type reads as absent.
inline std::string_view text_of(Value value) {
  return value.is(Value::Type::kString) ? value.string() : "";
}
inline Value field_of(Value object, std::string_view key) {
  return object.is(Value::Type::kObject) ? object[key] : Value();
}
std::string_view name_in(Value object);
Symbol namespace_in(Value object, const Symbol& default_namespace);
// As in deployment/shop/web.
std::string reference_to(Value object, const Symbol& default_namespace);
// The server's release, if the document is the output of `kubectl version`, the answer of /version
// or a support bundle's cluster_version.json.
std::optional<Version> version_in(Value document, Version::Source source);

// `apps` of apps/v1, and empty for v1.
std::string_view api_group(std::string_view api_version);
// Whether it is not one of Kubernetes' own.
bool is_custom_group(std::string_view group);

// Whether no server has seen the object: it has neither a uid nor a status that says anything.
bool is_new(Value object);
// Whether Helm creates it only to test, delete or roll back a release.
bool is_outside_release(Value object);

// Whether its spec has a pod template, or a container's requests or limits, at any depth.
bool holds_containers(Value object);
bool holds_requests(Value object);
// Whether an object of a kind that berth does not read looks as if an operator made pods for it.
bool may_make_pods(Value object);

}  // namespace berth::kube
