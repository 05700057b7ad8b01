#include "kube/model/encoding.h"

namespace berth::kube {
namespace {

std::string avoidance_of(std::span<const Controller> avoided) {
  Writer writer;
  writer.object([&] {
    write_objects(writer, "preferAvoidPods", avoided, [&](const Controller& each) {
      writer.key("podSignature").object([&] {
        writer.key("podController").object([&] {
          writer.field("kind", each.kind.str()).field("name", each.name.str());
          writer.field("uid", each.uid.str());
        });
      });
    });
  });
  return writer.take();
}

void write_node_status(Writer& writer, const Node& node) {
  Amounts allocatable = node.allocatable;
  for (const ResourceName& resource : node.exhausted) allocatable.at(resource) += 0;
  write_quantities(writer, "capacity", node.capacity);
  // Without the field, its capacity would count.
  if (allocatable.empty()) writer.key("allocatable").object([] {});
  write_quantities(writer, "allocatable", allocatable);
  write_objects(writer, "conditions", node.conditions, [&](const NodeCondition& each) {
    writer.field("type", each.type.str()).field("status", each.status.str());
  });
  write_objects(writer, "images", *node.images, [&](const Image& image) {
    write_texts(writer, "names", {&image.name, 1});
    writer.field("sizeBytes", image.bytes);
  });
  write_node_features(writer, "declaredFeatures", node.declared);
}

}  // namespace

void encode(Writer& writer, const Node& node) {
  writer.key("metadata").object([&] {
    write_identity(writer, {{}, node.name});
    write_labels(writer, "labels", node.labels);
    if (node.mark == ScaleDownMark::kNone && !node.avoided) return;
    writer.key("annotations").object([&] {
      write_mark(writer, node.mark);
      if (node.avoided) writer.field(kAvoidPodsAnnotation, avoidance_of(*node.avoided));
    });
  });
  writer.key("spec").object([&] {
    write_flag(writer, "unschedulable", node.unschedulable);
    write_taints(writer, *node.taints);
  });
  writer.key("status").object([&] { write_node_status(writer, node); });
}

}  // namespace berth::kube
