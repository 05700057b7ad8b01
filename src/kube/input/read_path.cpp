// From files to objects: lists, items that do not name their kind, and files that are no manifests.

#include <fmt/core.h>

#include <cctype>

#include "document/files.h"
#include "document/stream.h"
#include "kube/input/dump_text.h"
#include "kube/input/loader.h"
#include "kube/input/recognition.h"

namespace berth::kube {
namespace {

std::string_view text_of(Value value) {
  return value.is(Value::Type::kString) ? value.string() : "";
}

class FileReader {
 public:
  FileReader(const InputFile& file, Loader& loader) : file_(file), loader_(loader) {}

  // Whether there was any object or list.
  bool found_any() const { return found_any_; }

  void visit(const Piece& piece) {
    switch (piece.kind) {
      case PieceKind::kListStart: return begin_list(piece.value);
      case PieceKind::kListEnd: return end_list(piece.value);
      case PieceKind::kDocument: list_ = {}; [[fallthrough]];
      case PieceKind::kItem:
        at_line(piece.line, [&] { take(piece.value, piece.line, piece.kind); });
    }
  }

 private:
  // What a typed list, such as a PodList, says of its items.
  struct ItemType {
    bool known = false;
    // Null for a kind that berth does not read.
    const Kind* kind = nullptr;
  };

  static ItemType item_type(Value list) {
    if (!list.is(Value::Type::kObject)) return {};
    const std::string_view name = text_of(list["kind"]);
    if (name == "List" || !name.ends_with("List")) return {};
    return {true, find_kind(name.substr(0, name.size() - 4), text_of(list["apiVersion"]))};
  }

  template <typename Action>
  static void at_line(std::size_t line, Action action) {
    try {
      action();
    } catch (const InputError& error) {
      throw LineError(line, error.what());
    }
  }

  void begin_list(Value list) {
    list_ = item_type(list);
    if (!list.is(Value::Type::kObject)) return;
    if (const Value version = list["berthSnapshot"]["version"];
        version.integer() > kSnapshotVersion) {
      version.fail(fmt::format("{} is that of a newer berth. This one reads up to {}",
                               version.integer(), kSnapshotVersion));
    }
  }

  // What could not be read when a snapshot was taken.
  void note_gaps(Value gaps) {
    if (!gaps) return;
    loader_.note_storage(gaps["knowsStorage"].boolean());
    for (const Value gap : gaps["warnings"].items()) {
      loader_.note({.message = std::string(gap.string())});
    }
  }

  // A list may name its kind after its items. Failing that, dumps name their files for it.
  void end_list(Value list) {
    const ItemType stated = item_type(list);
    const Kind* kind = stated.known ? stated.kind : kind_by_path(file_.name);
    found_any_ =
        found_any_ || (list.is(Value::Type::kObject) && (list["kind"] || list["metadata"]));
    if (list.is(Value::Type::kObject)) note_gaps(list["berthGaps"]);
    JsonParser parser;
    for (const auto& [json, line] : std::exchange(undecided_, {})) {
      at_line(line, [&, &item = json] {
        if (kind != nullptr) return add(*kind, parser.parse(item));
        if (!stated.known) refuse("neither the item nor its list names a kind");
      });
    }
    list_ = {};
  }

  void take(Value object, std::size_t line, PieceKind piece) {
    if (!object) return;
    if (!object.is(Value::Type::kObject)) return refuse("this is not a Kubernetes object");
    const std::string_view name = text_of(object["kind"]);
    if (name.empty()) return take_unnamed(object, line, piece);
    if (const Kind* kind = find_kind(name, text_of(object["apiVersion"]))) {
      return add(*kind, object);
    }
    found_any_ = true;
    if (name == "Template") return take_template(object, line);
    if (name.ends_with("List") && object["items"].is(Value::Type::kArray)) {
      const ItemType outer = std::exchange(list_, item_type(object));
      for (const Value item : object["items"].items()) {
        take(item.as_root(), line, PieceKind::kDocument);
      }
      list_ = outer;
    } else if (object["apiVersion"].is(Value::Type::kString)) {
      check_spelling(name, object);
      loader_.pass_over(object);
    }
  }

  void take_unnamed(Value object, std::size_t line, PieceKind piece) {
    if (!object["metadata"].is(Value::Type::kObject)) {
      return refuse("this is not a Kubernetes object: it has no kind");
    }
    const Kind* kind = list_.known ? list_.kind : kind_by_content(object);
    if (kind != nullptr) return add(*kind, object);
    if (list_.known) return;
    if (piece == PieceKind::kDocument) return refuse("kind is missing");
    undecided_.emplace_back(object.json(), line);
  }

  void take_template(Value object, std::size_t line) {
    // One that lies in a cluster is only a stock of manifests.
    if (object["metadata"]["uid"]) return;
    if (object["objects"].json().find("${") == std::string::npos) {
      for (const Value item : object["objects"].items()) {
        take(item.as_root(), line, PieceKind::kDocument);
      }
      return;
    }
    constexpr std::string_view kWhy =
        "this Template has parameters, written ${...}, that only OpenShift can fill in. Run `oc "
        "process --local -f TEMPLATE | berth COMMAND -f CLUSTER -f -` instead";
    if (file_.named) throw InputError(std::string(kWhy));
    loader_.note({.message = fmt::format("{}: passed over: {}", file_.name, kWhy)});
  }

  // `kind: deployment` would otherwise be passed over as something that holds no pods.
  static void check_spelling(std::string_view name, Value object) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
    if (!std::ranges::all_of(name, is_plain)) {
      object["kind"].fail(
          fmt::format("\"{}\" is no kind: one has only ASCII letters, digits and hyphens", name));
    }
    for (const Kind& kind : known_kinds()) {
      const bool alike = std::ranges::equal(name, kind.name,
                                            [](char a, char b) { return (a | ' ') == (b | ' '); });
      if (alike && name != kind.name) {
        object["kind"].fail(
            fmt::format("there is no kind \"{}\" (did you mean {}?)", name, kind.name));
      }
    }
  }

  void add(const Kind& kind, Value object) {
    found_any_ = true;
    loader_.add(kind, object);
  }

  // A folder may hold any other YAML or JSON.
  void refuse(const char* why) const {
    if (file_.named) throw InputError(why);
  }

  const InputFile& file_;
  Loader& loader_;
  ItemType list_;
  std::vector<std::pair<std::string, std::size_t>> undecided_;
  bool found_any_ = false;
};

// Returns whether it held any object or list.
bool read_one(const InputFile& file, Loader& loader) {
  HeadKeeper kept(file.text);
  DumpText text(kept);
  FileReader reader(file, loader);
  try {
    read_items(text, [&](const Piece& piece) { reader.visit(piece); });
  } catch (const InputError& error) {
    if (!file.named && !reader.found_any() && !looks_like_manifests(kept.head())) return false;
    const std::optional<std::string> advice =
        reader.found_any() ? std::nullopt : advice_for(kept.head());
    throw InputError(fmt::format("{}: {}", file.name, advice.value_or(error.what())));
  }
  if (text.had_logs()) loader.note_dump();
  return reader.found_any();
}

[[noreturn]] void refuse_as_empty(std::string_view name) {
  throw InputError(fmt::format("{}: it is empty, or holds no Kubernetes objects", name));
}

}  // namespace

void read_path(const std::string& path, Loader& loader) {
  bool found_any = false;
  for_each_file(path, may_hold_manifests,
                [&](const InputFile& file) { found_any |= read_one(file, loader); });
  if (!found_any) refuse_as_empty(path == "-" ? "standard input" : path);
}

void read_text(const std::string& name, std::string_view text, Loader& loader) {
  StringSource bytes(text);
  if (!read_one({name, true, *as_utf8(bytes)}, loader)) refuse_as_empty(name);
}

}  // namespace berth::kube
