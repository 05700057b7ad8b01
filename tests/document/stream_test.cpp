#include "document/stream.h"

#include <gmock/gmock.h>

#include <ranges>

#include "document/bracket_scanner.h"
#include "document/locate.h"
#include "document/table.h"
#include "document/writer.h"
#include "random.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Gives its text three bytes at a time, as a slow pipe might.
class Trickle final : public Source {
 public:
  explicit Trickle(std::string_view text) : text_(text) {}
  std::size_t read(std::span<char> buffer) override {
    return text_.read(buffer.first(std::min<std::size_t>(buffer.size(), 3)));
  }

 private:
  StringSource text_;
};

// Each document and item as LINE:JSON.
std::vector<std::string> pieces(std::string_view text) {
  Trickle bytes(text);
  std::vector<std::string> found;
  read_items(*as_utf8(bytes), [&](const Piece& piece) {
    if (piece.kind == PieceKind::kDocument || piece.kind == PieceKind::kItem) {
      found.push_back(std::to_string(piece.line) + ":" + piece.value.json());
    }
  });
  return found;
}

void expect_refusal(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { pieces(text); }, ThrowsMessage<InputError>(HasSubstr(message)));
}

TEST(Stream, ListsInARowAreCutIntoItems) {
  EXPECT_THAT(
      pieces("{\"items\": [\n{\"a\": \"}\\\"\"},\n{}], \"kind\": \"List\"}\n"
             "[{\"b\": 1}]\n---\n{\"c\": [2]}\n---\nitems:\n- d: 3\n"),
      ElementsAre(R"(2:{"a":"}\""})", "3:{}", R"(4:{"b":1})", R"(6:{"c":[2]})", R"(9:{"d":3})"));
}

TEST(Stream, AKeyKeepsItsLineAfterAnAlias) {
  StringSource text("a: &x\n  b: 1\n\n  c: '[{'\nd: *x\ne:\n- 1\n- <<: *x\n  f: 2\n");
  read_items(text, [](const Piece& piece) {
    EXPECT_THAT(lines_before(piece.json, "a.c"), ElementsAre(3));
    EXPECT_THAT(lines_before(piece.json, "d.c"), ElementsAre(4));
    EXPECT_THAT(lines_before(piece.json, "e[1].f"), ElementsAre(8));
  });
}

TEST(Stream, ScalarsAreReadAsKubectlReadsThem) {
  EXPECT_THAT(
      pieces("a: [yes, n, 'on', 0644, 1e3, 1_000, 0x1f, 2025-01-01, ~, 1.5, 1m, !!str 7]"),
      ElementsAre(R"(1:{"a":[true,false,"on",420,1000,1000,31,"2025-01-01",null,1.5,"1m","7"]})"));
}

TEST(Stream, AMergeOverridesEarlierKeysOnly) {
  StringSource text("one: &x {a: 1, b: 1}\ntwo: &y {a: 2, c: 2}\nz: {a: 0, <<: [*x, *y], b: 3}");
  std::vector<std::int64_t> found;
  read_documents(text, [&](const Piece& piece) {
    for (const char* key : {"a", "b", "c"}) found.push_back(piece.value["z"][key].integer());
  });
  EXPECT_THAT(found, ElementsAre(1, 3, 2));
}

TEST(Stream, ByteOrderMarksAndUtf16ChangeNothing) {
  const std::string plain = "{\"a\": 1}\r\n{\"b\": 2}\r\n";
  std::string wide = "\xff\xfe";
  for (const char c : plain) wide += {c, '\0'};
  EXPECT_EQ(pieces(wide), pieces(plain));
  EXPECT_EQ(pieces("\xef\xbb\xbf" + plain), pieces(plain));
}

TEST(Stream, FaultsNameTheirLine) {
  expect_refusal("{\"items\": [\n{\"a\":\n1,,}]}", "line 3: not valid JSON");
  expect_refusal("{\"a\": 1,\n\"b\":\n[tru]}", "line 3: not valid JSON");
  expect_refusal("{\"items\": [{},\n{\"a\": ", "line 2: the file ends inside");
  expect_refusal("a:\n\tb: 1", "line 2: not valid YAML: a tab");
  expect_refusal("a: {{ .Values.a }}", "helm template");
}

TEST(Stream, LimitsRefuseByName) {
  expect_refusal("a: " + std::string(5000, '['), "limit of 256 levels");
  expect_refusal("{\"a\":" + std::string(5000, '[') + std::string(5000, ']') + "}", "256 levels");
  std::string bomb = "a: &a [x, x]\n";
  for (int i = 0; i < 40; ++i) bomb += "a: &a [*a, *a, *a]\n";
  expect_refusal(bomb, "aliases grow past the limit");
}

TEST(Stream, AVisitorMayGiveUpHalfWay) {
  std::string many;
  for (int i = 0; i < 100000; ++i) many += "{\"padding\": 1234567890}\n";
  StringSource text(many);
  EXPECT_THROW(read_items(text, [](const Piece&) { throw InputError("enough"); }), InputError);
}

// Everything that a cutter gives, and then its error.
class Transcript final : public PieceSink {
 public:
  template <typename Cut>
  Transcript(std::string_view yaml, Cut cut) {
    StringSource source(yaml);
    try {
      cut(source, *this);
    } catch (const InputError& error) {
      // A parser reads ahead, so it may meet a bad byte before it has given the items in front.
      if (std::string_view(error.what()).starts_with("byte ")) lines.clear();
      lines.emplace_back(error.what());
    }
  }
  void add(PieceKind kind, std::string_view json, std::size_t line, bool /*verbatim*/) override {
    lines.push_back(std::to_string(static_cast<int>(kind)) + " " + std::to_string(line) + " " +
                    std::string(json));
  }

  std::vector<std::string> lines;
};

TEST(YamlSlices, GiveWhatOneParserGives) {
  const std::vector<std::string_view> usual{"- a: 1\n  b:\n  - 2\n",
                                            "- c: |+\n    - text\n\n",
                                            "- {d: [1,\n    2]}\n",
                                            "# note\n\n",
                                            "- e: x\r\n",
                                            "- f: 'one\n    two'\n"};
  const std::vector<std::string_view> odd{"- &x {g: 1}\n",  "- *x\n",       "- \"open\n- shut\"\n",
                                          "- [1,\n- 2]\n",  "---\n",        "...\n",
                                          "---\nitems:\n",  "kind: List\n", "other:\n",
                                          "- h:\n\ti: 1\n", "items:\n",     "- j: {{ .k }}\n",
                                          "- k: \xff\n",    "-\n",          "- l: 1\r  m: 2\n"};
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    std::string yaml = random.pick(
        {"apiVersion: v1\nitems:\n", "items:\r\n", "a: |\n  items:\n", "a: 1\ritems:\n"});
    for (auto left = random.between(1, 40); left > 0; --left) {
      yaml += random.one_of(random.chance(4) ? odd : usual);
    }
    if (random.chance(70)) yaml += "kind: List\n";
    const Transcript plain(yaml,
                           [](Source& text, PieceSink& sink) { cut_yaml(text, {3}, true, sink); });
    const Transcript sliced(yaml, [&](Source& text, PieceSink& sink) {
      cut_yaml_in_slices(text, 3, sink, random.between(8, 120));
    });
    ASSERT_EQ(sliced.lines, plain.lines) << "seed " << seed << "\n" << yaml;
  }
}

TEST(BracketScanner, TheVectorPathFindsWhatThePlainOneFinds) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    std::string text = "{{{{";
    for (int i = 0; i < 600; ++i) {
      text += random.below(150) == 0 ? '\\' : random.one_of(std::string_view("{}[]]\"\"\n ab,:"));
    }
    BracketScanner fast;
    BracketScanner plain;
    ASSERT_EQ(fast.feed(text), plain.feed_plainly(text)) << seed;
    ASSERT_EQ(fast.newlines(), plain.newlines()) << seed;
  }
}

TEST(Value, AWrongTypeNamesItsPath) {
  JsonParser parser;
  const Value root = parser.parse(R"({"a": [{}, {"b": 5}]})");
  const auto read_all = [&] {
    for (const Value item : root["a"].items()) item["b"].string();
  };
  EXPECT_THAT(read_all, ThrowsMessage<FieldError>(HasSubstr("a[1].b: expected text, found 5")));
}

TEST(Writer, YamlReadsBackAsWhatWasWritten) {
  const std::string json =
      R"({"a":[{"b":"yes","c":[]},[1,[2.5]],"x: y"],"d":{},"e":{"f":null,"g":"\n\u001b"},"n":true})";
  JsonParser parser;
  Writer yaml(Writer::Syntax::kYaml);
  yaml.value(parser.parse(json));
  EXPECT_THAT(pieces(yaml.take()), ElementsAre("1:" + json));
}

TEST(Writer, AnArrayInPartsIsTheSameArray) {
  const auto write_item = [](Writer& writer, std::size_t item) {
    writer.object([&] { writer.array("of", std::vector<std::size_t>(item % 3, item)); });
  };
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const Writer::Syntax syntax =
        random.pick({Writer::Syntax::kCompactJson, Writer::Syntax::kJson, Writer::Syntax::kYaml});
    const std::size_t count = random.below(20);
    const auto written = [&](const std::function<void(Writer&)>& write_array) {
      Writer writer(syntax);
      writer.object([&] {
        write_array(writer);
        writer.key("after").value(1);
      });
      return writer.take();
    };
    const std::string whole = written([&](Writer& writer) {
      writer.array("items", std::views::iota(std::size_t{0}, count),
                   [&](std::size_t item) { write_item(writer, item); });
    });
    const Writer::WritePart write_part = [&](Writer& part, std::size_t first, std::size_t end) {
      for (std::size_t item = first; item < end; ++item) write_item(part, item);
    };
    ASSERT_EQ(whole, written([&](Writer& writer) {
                writer.array_in_parts("items", count, write_part, 1 + random.below(6));
              }));
  }
}

TEST(Writer, EscapesWhatYamlWouldFoldOrRefuse) {
  EXPECT_EQ(Writer().value("\u2028 \u2029\ufffe\uffff\u20ac\uff21").take(),
            "\"\\u2028 \\u2029\\ufffe\\uffff\u20ac\uff21\"");
}

TEST(Table, CsvCellsCannotBecomeFormulas) {
  const Table table{{"A", ">B"}, {{"=1+1", "-5"}, {" @x,\"y\"", "-2+3"}}};
  EXPECT_EQ(table.csv(), "A,B\n'=1+1,-5\n\"' @x,\"\"y\"\"\",'-2+3\n");
}

TEST(Table, ColumnsLineUpAroundAccentsAndFullWidthLetters) {
  TextPage page;
  page.table({{"NAME", ">N"},
              {{"cafe\u0301", "1"}, {"a\u200db", "2"}, {"\u304b\u3099", "3"}, {"\uff21", "4"}}});
  EXPECT_EQ(page.text(), "NAME  N\ncafe\u0301  1\na\u200db    2\n\u304b\u3099    3\n\uff21    4\n");
}

TEST(Table, ColumnsLineUpAroundWideLetters) {
  TextPage page;
  page.table({{"NAME", ">N", "NOTE"}, {{"東京", "5", "a\x1b"}, {"x", "100", ""}}});
  EXPECT_EQ(page.text(), "NAME    N  NOTE\n東京    5  a\\x1b\nx     100\n");
}

}  // namespace
}  // namespace berth
