#include "http/message.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/text.h"

namespace berth::http {
namespace {

bool same_name(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

// Higher for a range that names the type more exactly; 0 if it does not cover the type.
int precision(std::string_view range, std::string_view media_type) {
  if (same_name(range, media_type)) return 3;
  const std::string_view family = media_type.substr(0, media_type.find('/') + 1);
  if (range.ends_with('*') && same_name(range.substr(0, range.size() - 1), family)) return 2;
  return range == "*/*" ? 1 : 0;
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  for (auto& [known, values] : fields_) {
    if (same_name(known, name)) {
      values.append(",").append(value);
      return;
    }
  }
  fields_.emplace_back(name, value);
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (const auto& [known, value] : fields_) {
    if (same_name(known, name)) return value;
  }
  return std::nullopt;
}

std::string_view Request::path() const {
  return std::string_view(target).substr(0, target.find('?'));
}

std::string_view Request::query() const {
  return std::string_view(target).substr(std::min(target.size(), path().size() + 1));
}

Response text_response(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

double acceptance(std::string_view accept, std::string_view media_type) {
  int best = 0;
  double quality = 0;
  for (const std::string_view entry : split(accept, ",")) {
    const std::vector<std::string_view> parts = split(entry, ";");
    const int fit = precision(trim(parts.front()), media_type);
    if (fit <= best) continue;
    best = fit;
    quality = 1;
    for (const std::string_view part : parts) {
      const std::string parameter(trim(part));
      if (parameter.starts_with("q=") && !absl::SimpleAtod(parameter.substr(2), &quality)) {
        quality = 1;
      }
    }
  }
  return quality;
}

}  // namespace berth::http
