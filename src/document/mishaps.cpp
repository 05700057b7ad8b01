#include "document/mishaps.h"

#include "base/text.h"

namespace berth {

std::optional<std::string> saving_mishap(std::string_view head) {
  head = trim(head);
  if (head.starts_with("```")) return "it starts with a Markdown code fence. Remove the ``` lines";
  if (head.starts_with("//")) return "it starts with a // comment, which JSON and YAML do not have";
  if (head.find(":\u00a0") != std::string_view::npos) {
    return "a colon is followed by a no-break space (U+00A0), as in text copied from a web page. "
           "Replace those with plain spaces";
  }
  return std::nullopt;
}

}  // namespace berth
