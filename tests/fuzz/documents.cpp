// The YAML bridge and the JSON cutter.

#include "document/stream.h"
#include "document/writer.h"
#include "target.h"

namespace {

using berth::Piece;

// What berth writes as YAML, it reads as the same value.
void check_round_trip(const berth::Value& value) try {
  berth::Writer writer(berth::Writer::Syntax::kYaml);
  writer.object([&] { writer.field("it", value); });
  const std::string yaml = writer.take();
  berth::StringSource text(yaml);
  std::string again;
  read_documents(
      text, [&](const Piece& piece) { again = berth::Writer().value(piece.value["it"]).take(); });
  require(again == berth::Writer().value(value).take(), "written YAML reads back");
} catch (const berth::InputError& error) {
  // It is one level deeper than it was.
  require(std::string_view(error.what()).find("deep") != std::string_view::npos,
          "written YAML is accepted");
}

}  // namespace

void try_input(std::string_view text) {
  berth::StringSource bytes(text);
  read_items(*as_utf8(bytes), [](const Piece& piece) { check_round_trip(piece.value); });
}
