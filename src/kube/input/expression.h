#pragma once

#include <memory>
#include <string>
#include <vector>

#include "document/value.h"

namespace berth::kube {

// The keys that lead to a field. `*` stands for each entry of a list or a mapping.
using FieldPath = std::vector<std::string>;

// Takes `spec.replicas` or `metadata.labels[strimzi.io/cluster]`. Throws InputError.
FieldPath parse_field_path(std::string_view text);

// As $merge does it. Both must be JSON.
std::string merge_json(std::string_view base, std::string_view more);

struct FieldRead {
  FieldPath path;
  // If not, it matters only whether the field is there.
  bool needs_value = true;
};

// JSON with references to an object's fields in it. docs/custom-resources.md has the language.
class Expression {
 public:
  // Throws InputError, naming the place.
  explicit Expression(Value source);

  // Takes JSON and gives JSON. Throws InputError if a field holds the wrong thing.
  std::string evaluate(std::string_view object, std::string_view parent = "null") const;

  const std::vector<FieldRead>& object_reads() const { return object_reads_; }
  const std::vector<FieldRead>& parent_reads() const { return parent_reads_; }

 private:
  struct Tree;
  std::shared_ptr<const Tree> tree_;
  std::vector<FieldRead> object_reads_;
  std::vector<FieldRead> parent_reads_;
};

}  // namespace berth::kube
