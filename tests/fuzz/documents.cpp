// The YAML bridge and the JSON cutter.

#include <map>

#include "document/stream.h"
#include "document/writer.h"
#include "target.h"

namespace {

using berth::Piece;

// As in kubectl, a whole number in YAML is an integer however it is spelt.
void write_plainly(berth::Writer& writer, const berth::Value& value) {
  using enum berth::Value::Type;
  if (value.is(kInteger) || value.is(kReal)) {
    // Adding zero turns -0.0 into 0.0.
    writer.value(value.real() + 0.0);
  } else if (value.is(kArray)) {
    writer.begin_array();
    for (const berth::Value item : value.items()) write_plainly(writer, item);
    writer.end_array();
  } else if (value.is(kObject)) {
    std::map<std::string_view, berth::Value> last;
    for (const auto& [name, member] : value.members()) last.insert_or_assign(name, member);
    writer.object([&] {
      for (const auto& [name, member] : last) write_plainly(writer.key(name), member);
    });
  } else {
    writer.value(value);
  }
}

std::string meaning_of(const berth::Value& value) {
  berth::Writer writer;
  write_plainly(writer, value);
  return writer.take();
}

// What berth writes as YAML, it reads as the same value.
void check_round_trip(const berth::Value& value) try {
  berth::Writer writer(berth::Writer::Syntax::kYaml);
  writer.object([&] { writer.field("it", value); });
  const std::string yaml = writer.take();
  berth::StringSource text(yaml);
  std::string again;
  read_documents(text, [&](const Piece& piece) { again = meaning_of(piece.value["it"]); });
  require(again == meaning_of(value), "written YAML reads back");
} catch (const berth::InputError& error) {
  // The wrapping object may take the value past the limit on depth.
  require(std::string_view(error.what()).find("deep") != std::string_view::npos,
          "written YAML is accepted");
}

}  // namespace

void try_input(std::string_view text) {
  berth::StringSource bytes(text);
  read_items(*as_utf8(bytes), [](const Piece& piece) { check_round_trip(piece.value); });
}
