// The types that many kinds have fields of.

#include "kube/model/encoding.h"

namespace berth::kube {

void write_text(Writer& writer, std::string_view key, const Symbol& text) {
  if (!text.empty()) writer.field(key, text.str());
}

void write_texts(Writer& writer, std::string_view key, std::span<const Symbol> texts) {
  if (texts.empty()) return;
  writer.array(key, texts, [&](const Symbol& text) { writer.value(text.str()); });
}

void write_flag(Writer& writer, std::string_view key, bool is_set) {
  if (is_set) writer.field(key, true);
}

void write_time(Writer& writer, std::string_view key, std::optional<Timestamp> time) {
  if (time) writer.field(key, to_string(*time));
}

void write_labels(Writer& writer, std::string_view key, const Labels& labels) {
  if (labels.empty()) return;
  writer.key(key).object([&] {
    for (const auto& [name, value] : labels) writer.field(name.str(), value.str());
  });
}

void write_quantities(Writer& writer, std::string_view key, const ResourceList& list) {
  if (list.empty()) return;
  writer.key(key).object([&] {
    for (const auto& [resource, quantity] : list) writer.field(resource.str(), quantity.str());
  });
}

void write_quantities(Writer& writer, std::string_view key, const Amounts& amounts) {
  if (amounts.empty()) return;
  writer.key(key).object([&] {
    for (const auto& [resource, amount] : amounts) {
      writer.field(resource.str(), spell_amount(resource, amount));
    }
  });
}

void write_expressions(Writer& writer, std::string_view key, const Selector& selector) {
  constexpr auto kOperators =
      std::to_array<std::string_view>({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
  write_objects(writer, key, selector.requirements, [&](const Requirement& each) {
    writer.field("key", each.key.str());
    writer.field("operator", kOperators[static_cast<std::size_t>(each.op)]);
    write_texts(writer, "values", each.values);
  });
}

void write_selector(Writer& writer, std::string_view key, const std::optional<Selector>& selector) {
  if (!selector) return;
  writer.key(key).object([&] { write_expressions(writer, "matchExpressions", *selector); });
}

void write_plain_selector(Writer& writer, std::string_view key, const Selector& selector) {
  Labels labels;
  for (const Requirement& each : selector.requirements) labels.set(each.key, each.values.front());
  write_labels(writer, key, labels);
}

void write_node_term_fields(Writer& writer, const NodeTerm& term) {
  write_expressions(writer, "matchExpressions", term.labels);
  write_expressions(writer, "matchFields", term.names);
}

void write_node_selector(Writer& writer, std::string_view key, const NodeSelector& selector) {
  writer.key(key).object([&] {
    writer.array("nodeSelectorTerms", selector, [&](const NodeTerm& term) {
      writer.object([&] { write_node_term_fields(writer, term); });
    });
  });
}

void write_taints(Writer& writer, const Taints& taints) {
  write_objects(writer, "taints", taints, [&](const Taint& taint) {
    writer.field("key", taint.key.str());
    write_text(writer, "value", taint.value);
    writer.field("effect", to_string(taint.effect));
  });
}

void write_tolerations(Writer& writer, const Tolerations& tolerations) {
  write_objects(writer, "tolerations", tolerations, [&](const Toleration& each) {
    write_text(writer, "key", each.key);
    if (each.value) {
      writer.field("operator", each.is_numeric() ? each.numeric_operator() : "Equal");
      write_text(writer, "value", *each.value);
    } else {
      writer.field("operator", "Exists");
    }
    if (each.effect != Effect::kAny) writer.field("effect", to_string(each.effect));
    if (each.expires) writer.field("tolerationSeconds", each.seconds);
  });
}

void write_node_features(Writer& writer, std::string_view key, NodeFeatures features) {
  std::vector<Symbol> names;
  for (std::size_t bit = 0; bit < kNodeFeatureNames.size(); ++bit) {
    if ((features & (1U << bit)) != 0) names.emplace_back(kNodeFeatureNames[bit]);
  }
  write_texts(writer, key, names);
}

void write_name(Writer& writer, const Name& name) {
  writer.field("name", name.name.str());
  write_text(writer, "namespace", name.ns);
}

// A uid is never made up, since other objects refer to this one by the uid that it has.
void write_identity(Writer& writer, const Name& name, std::string_view uid) {
  write_name(writer, name);
  if (uid.empty()) {
    writer.field("resourceVersion", "0");
  } else {
    writer.field("uid", uid);
  }
}

void write_controller(Writer& writer, const Controller& controller) {
  if (controller.kind.empty()) return;
  write_objects(writer, "ownerReferences", std::span(&controller, 1), [&](const Controller& each) {
    writer.field("kind", each.kind.str()).field("name", each.name.str());
    write_text(writer, "uid", each.uid);
    writer.field("controller", true);
  });
}

void write_deletion(Writer& writer, bool is_deleting) {
  if (is_deleting) write_time(writer, "deletionTimestamp", Timestamp{});
}

void write_mark(Writer& writer, ScaleDownMark mark) {
  const auto& [key, value] = kScaleDownMarks[static_cast<std::size_t>(mark)];
  if (mark != ScaleDownMark::kNone) writer.field(key, value);
}

}  // namespace berth::kube
