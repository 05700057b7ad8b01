#include "kube/saving/item_writer.h"

#include "kube/saving/merge.h"

namespace berth::kube {

void ItemWriter::copy(const Sources::Entry& source) {
  writer_.object([&] { write_merged_fields(writer_, parser_.parse(source.json), {}); });
}

void ItemWriter::store(const Sources::Entry& source, const Patch& patch) {
  if (!source.is_manifest && !patch.metadata && !patch.spec && !patch.status) return copy(source);
  Writer changes;
  changes.object([&] {
    changes.key("metadata").object([&] {
      if (source.is_manifest) changes.field("resourceVersion", "0");
      if (patch.metadata) patch.metadata(changes);
    });
    if (patch.spec) changes.key("spec").object([&] { patch.spec(changes); });
    if (patch.status) changes.key("status").object([&] { patch.status(changes); });
  });
  writer_.object([&] {
    write_merged_fields(writer_, parser_.parse(source.json), patch_parser_.parse(changes.take()));
  });
}

}  // namespace berth::kube
