#include "kube/report/markdown.h"

#include "base/text.h"

namespace berth::kube {

std::string code_span(std::string_view text) {
  const std::string line = printable(text);
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += fence;
  const std::string padding = fence.size() > 1 ? " " : "";
  return fence + padding + line + padding + fence;
}

}  // namespace berth::kube
