#pragma once

#include <string>
#include <string_view>

namespace berth::kube {

// The text as a code span of Markdown, in which nothing is a link, a mention or markup.
std::string code_span(std::string_view text);

}  // namespace berth::kube
