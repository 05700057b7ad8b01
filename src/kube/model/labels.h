#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/symbol.h"

namespace berth::kube {

inline const Symbol kHostnameLabel{"kubernetes.io/hostname"};
inline const Symbol kZoneLabel{"topology.kubernetes.io/zone"};
inline const Symbol kRegionLabel{"topology.kubernetes.io/region"};
inline const Symbol kOsLabel{"kubernetes.io/os"};
inline const Symbol kBetaZoneLabel{"failure-domain.beta.kubernetes.io/zone"};
inline const Symbol kBetaRegionLabel{"failure-domain.beta.kubernetes.io/region"};
inline const Symbol kNamespaceLabel{"kubernetes.io/metadata.name"};

// In order of key.
class Labels {
 public:
  using Label = std::pair<Symbol, Symbol>;

  const Symbol* find(const Symbol& key) const {
    constexpr std::size_t kFew = 64;
    if (labels_.size() > kFew) return search(key);
    for (const Label& label : labels_) {
      if (label.first == key) return &label.second;
    }
    return nullptr;
  }
  void set(const Symbol& key, Symbol value);
  void erase(const Symbol& key);
  void reserve(std::size_t count) { labels_.reserve(count); }
  // Whether it has every one of the other's labels, with the same value.
  bool includes(const Labels& other) const;

  bool empty() const { return labels_.empty(); }
  std::size_t size() const { return labels_.size(); }
  auto begin() const { return labels_.begin(); }
  auto end() const { return labels_.end(); }

  BERTH_VALUE(Labels, labels_)

 private:
  const Symbol* search(const Symbol& key) const;

  std::vector<Label> labels_;
};

enum class Operator : std::uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

struct Requirement {
  Symbol key;
  Operator op = Operator::kIn;
  std::vector<Symbol> values;

  // `value` is null where the label is absent.
  bool accepts(const Symbol* value) const;
  bool matches(const Labels& labels) const { return accepts(labels.find(key)); }
  // As kubectl's -l takes it.
  std::string str() const;

  BERTH_VALUE(Requirement, key, op, values)
};

// All of its requirements must hold, so an empty one matches everything.
struct Selector {
  std::vector<Requirement> requirements;

  static Selector from_labels(const Labels& labels);
  // The syntax of kubectl's -l. Throws InputError.
  static Selector parse(std::string_view text);

  bool empty() const { return requirements.empty(); }
  bool matches(const Labels& labels) const;
  // Unless it is there already.
  void require(Requirement requirement);
  void require_all(std::vector<Requirement> more);
  std::string str() const;

  BERTH_VALUE(Selector, requirements)
};

}  // namespace berth::kube
