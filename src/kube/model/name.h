#pragma once

#include <string>

#include "base/symbol.h"

namespace berth::kube {

// Of an object. The namespace is empty for a kind that has none.
struct Name {
  Symbol ns;
  Symbol name;

  std::string str() const { return ns.empty() ? name.str() : ns.str() + "/" + name.str(); }

  BERTH_VALUE(Name, ns, name)
  auto operator<=>(const Name&) const = default;
};

// How answers name an object: deployment/shop/web, or node/a.
std::string reference_to(std::string_view kind, const Name& name);

}  // namespace berth::kube
