#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/input/api_types.h"
#include "kube/input/expression.h"

namespace berth::kube {

class JobBuilder;

// An entry of the table of custom resources. docs/custom-resources.md describes its keys.
struct CustomKind {
  struct Parent {
    Expression kind;
    Expression name;
  };

  std::string group;
  std::string name;
  bool is_namespaced = true;
  // With neither of these, it makes no pods.
  std::optional<Expression> roles;
  void (*reader)(JobBuilder&) = nullptr;
  std::optional<Parent> parent;
  // The fields that hold one of Kubernetes' own types.
  std::vector<std::pair<FieldPath, ApiField>> types;
  // All that the table reads of such an object, also as another's parent.
  std::vector<FieldRead> reads;

  bool makes_pods() const { return roles || reader != nullptr; }
};

class CustomKinds {
 public:
  // The built-in table, then the entries of these files. Throws InputError.
  static std::shared_ptr<const CustomKinds> read(std::span<const std::string> files = {});

  // Null if the table lacks it.
  const CustomKind* find(std::string_view group, std::string_view name) const;
  const std::vector<CustomKind>& all() const { return kinds_; }

 private:
  void add(Value table);
  void gather_reads();

  std::vector<CustomKind> kinds_;
};

}  // namespace berth::kube
