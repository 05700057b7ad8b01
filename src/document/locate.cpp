#include "document/locate.h"

#include <fmt/core.h>

#include <string>

namespace berth {
namespace {

// An object or an array that the scan is inside.
struct Enclosure {
  bool is_array;
  std::size_t path_length;
  std::size_t entries = 0;
};

std::size_t closing_quote(std::string_view json, std::size_t opening) {
  std::size_t at = opening + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

std::vector<std::size_t> lines_before(std::string_view json, std::string_view path) {
  std::vector<std::size_t> found;
  std::vector<Enclosure> open;
  std::string here;
  std::size_t lines = 0;
  bool starts_entry = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char next = json[at];
    if (next == '\n') ++lines;
    if (next == ' ' || next == '\t' || next == '\r' || next == '\n') continue;
    const bool closes = next == '}' || next == ']';
    const std::size_t start = at;
    if (next == '"') at = closing_quote(json, at);
    if (starts_entry && !closes) {
      Enclosure& around = open.back();
      here.resize(around.path_length);
      if (around.is_array) {
        here += fmt::format("[{}]", around.entries++);
      } else {
        here.append(here.empty() ? "" : ".").append(json.substr(start + 1, at - start - 1));
      }
      if (here == path) found.push_back(lines);
    }
    if (next == '{' || next == '[') open.push_back({next == '[', here.size()});
    if (closes) open.pop_back();
    starts_entry = next == '{' || next == '[' || next == ',';
  }
  return found;
}

}  // namespace berth
