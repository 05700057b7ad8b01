#include "document/json_fault.h"

#include <nlohmann/json.hpp>

namespace berth {

SyntaxError find_json_fault(std::string_view text, std::string_view fallback) {
  std::string cause(fallback);
  std::size_t offset = 0;
  try {
    const auto keep_nothing = [](int, nlohmann::json::parse_event_t, nlohmann::json&) {
      return false;
    };
    std::ignore = nlohmann::json::parse(text, keep_nothing);
  } catch (const nlohmann::json::parse_error& error) {
    // "... - CAUSE; last read: 'TEXT'". The text is left out: it could be a secret.
    std::string_view said = error.what();
    said = said.substr(0, said.find("; last read"));
    if (const std::size_t dash = said.find(" - "); dash != said.npos) cause = said.substr(dash + 3);
    offset = error.byte > 0 ? error.byte - 1 : 0;
  } catch (const nlohmann::json::exception&) {
    cause = "a number is out of range";
  }
  return {"not valid JSON: " + cause, offset};
}

}  // namespace berth
