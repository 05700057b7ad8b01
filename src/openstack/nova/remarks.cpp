#include "openstack/nova/remarks.h"

#include <vector>

#include "base/text.h"

namespace berth::nova {

std::string listed(const std::set<std::string>& names) {
  return names.empty() ? "none" : join(std::vector(names.begin(), names.end()), ", ");
}

}  // namespace berth::nova
