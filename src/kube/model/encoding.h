#pragma once

#include <span>

#include "kube/model/encode.h"

// What the encode_*.cpp files share. A function that takes a key writes that field, or nothing if
// the value is empty.

namespace berth::kube {

void write_text(Writer& writer, std::string_view key, const Symbol& text);
void write_texts(Writer& writer, std::string_view key, std::span<const Symbol> texts);
void write_flag(Writer& writer, std::string_view key, bool is_set);
void write_time(Writer& writer, std::string_view key, std::optional<Timestamp> time);

// `fields` writes those of one item.
template <typename Items, typename Fields>
void write_objects(Writer& writer, std::string_view key, const Items& items, Fields fields) {
  if (items.empty()) return;
  writer.array(key, items, [&](const auto& item) { writer.object([&] { fields(item); }); });
}

void write_labels(Writer& writer, std::string_view key, const Labels& labels);
void write_quantities(Writer& writer, std::string_view key, const ResourceList& list);
void write_quantities(Writer& writer, std::string_view key, const Amounts& amounts);
void write_expressions(Writer& writer, std::string_view key, const Selector& selector);
// An empty selector is written too, since it matches everything.
void write_selector(Writer& writer, std::string_view key, const std::optional<Selector>& selector);
// The requirements must each name one value.
void write_plain_selector(Writer& writer, std::string_view key, const Selector& selector);
void write_node_term_fields(Writer& writer, const NodeTerm& term);
void write_node_selector(Writer& writer, std::string_view key, const NodeSelector& selector);
// The fields of the term.
void write_affinity_term(Writer& writer, const AffinityTerm& term);
void write_taints(Writer& writer, const Taints& taints);
void write_tolerations(Writer& writer, const Tolerations& tolerations);
void write_node_features(Writer& writer, std::string_view key, NodeFeatures features);

// Fields of metadata: the name and namespace; with them, the sign that a server has the object.
void write_name(Writer& writer, const Name& name);
void write_identity(Writer& writer, const Name& name, std::string_view uid = "");
void write_controller(Writer& writer, const Controller& controller);
// For an object of which the books know only that it is being deleted.
void write_deletion(Writer& writer, bool is_deleting);
// One of the annotations.
void write_mark(Writer& writer, ScaleDownMark mark);

// The field `spec` of a claim, or of a template for one.
void write_claim_spec(Writer& writer, const ClaimSpec& spec, const Symbol& volume = {});
// The fields of a pod's spec, but for its node and its priority.
void write_pod_spec_fields(Writer& writer, const PodSpec& spec);

}  // namespace berth::kube
