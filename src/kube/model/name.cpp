#include "kube/model/name.h"

#include <absl/strings/ascii.h>

namespace berth::kube {

std::string reference_to(std::string_view kind, const Name& name) {
  return absl::AsciiStrToLower(std::string(kind)) + "/" + name.str();
}

}  // namespace berth::kube
