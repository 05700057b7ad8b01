// From files to objects: lists, items that do not name their kind, and files that are no manifests.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "document/files.h"
#include "document/locate.h"
#include "document/stream.h"
#include "kube/input/dump_text.h"
#include "kube/input/loader.h"
#include "kube/input/openshift_template.h"
#include "kube/input/predecoder.h"
#include "kube/input/recognition.h"
#include "kube/input/strict.h"

namespace berth::kube {
namespace {

// Where an object stands in its file.
struct Whereabouts {
  // The piece that it is, or is in.
  std::string_view json;
  std::size_t line = 0;
  // From the piece to the object.
  std::string path;

  Whereabouts within(std::string_view list, std::size_t position) const {
    return {json, line, fmt::format("{}{}[{}].", path, list, position)};
  }
  std::size_t line_of(const std::string& field) const {
    const std::vector<std::size_t> found = lines_before(json, path + field);
    return line + (found.empty() ? 0 : found.back());
  }
};

// Without `---` two documents are one mapping, in which the second's keys win.
void check_one_document(const Piece& piece) {
  if (!piece.value.is(Value::Type::kObject)) return;
  constexpr auto kKeys = std::to_array<std::string_view>({"apiVersion", "kind", "metadata"});
  std::array<int, kKeys.size()> counts{};
  std::string_view first_repeated;
  bool has_object = false;
  for (const auto& [key, value] : piece.value.members()) {
    const auto* const known = std::ranges::find(kKeys, key);
    if (known == kKeys.end()) continue;
    if (++counts[known - kKeys.begin()] == 2 && first_repeated.empty()) first_repeated = key;
    // The items of each list have been read.
    if (key == "kind" && !text_of(value).ends_with("List")) has_object = true;
  }
  if (counts[1] < 2 || !has_object) return;
  const std::vector<std::size_t> lines = lines_before(piece.json, first_repeated);
  throw LineError(piece.line + (lines.size() < 2 ? 0 : lines[1]),
                  fmt::format("duplicate key {}: a second object starts here. Put a line with --- "
                              "before it",
                              first_repeated));
}

class FileReader {
 public:
  FileReader(const InputFile& file, Loader& loader)
      : file_(file), loader_(loader), predecoder_(loader.custom_resources().default_namespace()) {}

  // Whether there was any object or list.
  bool found_any() const { return found_any_; }

  void visit(const Piece& piece) {
    switch (piece.kind) {
      case PieceKind::kListStart: return begin_list(piece.value);
      case PieceKind::kListEnd: check_one_document(piece); return end_list(piece.value);
      case PieceKind::kDocument:
        check_one_document(piece);
        list_ = {};
        [[fallthrough]];
      case PieceKind::kItem:
        at_line(piece.line, [&] {
          auto* early = std::any_cast<Predecoded>(piece.prepared);
          if (early == nullptr) return take(piece.value, {piece.json, piece.line}, piece.kind);
          found_any_ = true;
          loader_.add(*early->kind, piece.value, early);
        });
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
    } catch (const LineError&) {
      throw;
    } catch (const InputError& error) {
      throw LineError(line, error.what());
    }
  }

  void begin_list(Value list) {
    list_ = item_type(list);
    const Value snapshot = field_of(list, "berthSnapshot");
    if (!snapshot) return;
    if (const Value version = snapshot["version"]; version.integer() > kSnapshotVersion) {
      version.fail(fmt::format("{} is that of a newer berth. This one reads up to {}",
                               version.integer(), kSnapshotVersion));
    }
    loader_.begin_snapshot(file_.name, parse_timestamp(text_of(snapshot["time"])));
    note_release(list);
  }

  void note_release(Value list) {
    if (loader_.is_leaving_out()) return;
    const Value release = field_of(field_of(list, "berthSnapshot"), "kubernetesVersion");
    loader_.note_version(Version::parse(text_of(release), Version::Source::kRecord));
  }

  // What could not be read when a snapshot was taken.
  void note_gaps(Value gaps) {
    if (!gaps || loader_.is_leaving_out()) return;
    loader_.note_storage(gaps["knowsStorage"].boolean());
    if (const Value devices = gaps["devices"]) loader_.note_devices(Symbol(devices.string()));
    for (const Value gap : gaps["warnings"].items()) {
      loader_.note({.message = std::string(gap.string())});
    }
    for (const Value gap : gaps["unchecked"].items()) {
      const auto* const kind = std::ranges::find(Unchecked::kNames, gap["kind"].string());
      const auto position = kind != Unchecked::kNames.end() ? kind - Unchecked::kNames.begin() : 0;
      loader_.note({static_cast<Unchecked::Kind>(position), std::string(gap["object"].string()),
                    std::string(gap["message"].string())});
    }
  }

  // A list may name its kind after its items. Failing that, dumps name their files for it.
  void end_list(Value list) {
    const ItemType stated = item_type(list);
    const Kind* kind = stated.known ? stated.kind : kind_by_path(file_.name);
    found_any_ =
        found_any_ || (list.is(Value::Type::kObject) && (list["kind"] || list["metadata"]));
    if (list.is(Value::Type::kObject)) note_gaps(list["berthGaps"]);
    note_release(list);
    JsonParser parser;
    for (const auto& [json, line] : std::exchange(undecided_, {})) {
      at_line(line, [&, &item = json, first = line] {
        if (kind != nullptr) return add(*kind, parser.parse(item), {item, first});
        if (!stated.known) refuse("neither the item nor its list names a kind");
      });
    }
    list_ = {};
    loader_.end_snapshot();
  }

  void take(Value object, const Whereabouts& where, PieceKind piece) {
    if (!object) return;
    if (!object.is(Value::Type::kObject)) return refuse("this is not a Kubernetes object");
    const std::string_view name = text_of(object["kind"]);
    if (name.empty()) return take_unnamed(object, where, piece);
    if (const Kind* kind = find_kind(name, text_of(object["apiVersion"]))) {
      return add(*kind, object, where);
    }
    found_any_ = true;
    if (name == "Template" && object.has("objects")) return take_template(object, where);
    if (name.ends_with("List") && object["items"].is(Value::Type::kArray)) {
      const ItemType outer = std::exchange(list_, item_type(object));
      take_all(object["items"], "items", where);
      list_ = outer;
    } else {
      take_other(object, where);
    }
  }

  void take_all(Value list, std::string_view key, const Whereabouts& where) {
    std::size_t position = 0;
    for (const Value item : list.items()) {
      take(item.as_root(), where.within(key, position++), PieceKind::kDocument);
    }
  }

  void take_unnamed(Value object, const Whereabouts& where, PieceKind piece) {
    if (!object["metadata"].is(Value::Type::kObject)) {
      if (const std::optional<Version> version = version_in(object, Version::Source::kRecord)) {
        found_any_ = true;
        return loader_.note_version(version);
      }
      return refuse("this is not a Kubernetes object: it has no kind");
    }
    const Kind* kind = list_.known ? list_.kind : kind_by_content(object);
    if (kind != nullptr) return add(*kind, object, where);
    if (list_.known) return;
    if (piece == PieceKind::kItem) {
      undecided_.emplace_back(where.json, where.line);
    } else if (file_.named || (object["apiVersion"] && holds_containers(object))) {
      throw InputError("kind is missing");
    }
  }

  void take_template(Value object, const Whereabouts& where) {
    // One that lies in a cluster is only a stock of manifests.
    if (object["metadata"]["uid"]) return;
    std::string objects;
    try {
      objects = process_template(object);
    } catch (const InputError& error) {
      if (file_.named) throw;
      loader_.note({.message = fmt::format("{}: passed over: {}", file_.name, error.what())});
      return;
    }
    JsonParser parser;
    take_all(parser.parse(objects), "objects", where);
  }

  void take_other(Value object, const Whereabouts& where) {
    const bool is_manifest = is_new(object);
    if (is_manifest && is_outside_release(object)) return;
    const CustomResources& custom = loader_.custom_resources();
    const CustomKind* kind = custom.kind_of(object);
    validate(object["kind"].string(), object, where, [&] {
      if (kind == nullptr) check_other_kind(object);
      return kind != nullptr && is_manifest ? check_manifest(*kind, object) : std::vector<Notice>();
    });
    if (!object["apiVersion"].is(Value::Type::kString)) return;
    if (custom.would_replace_unseen(object)) loader_.end_source(/*is_last=*/true);
    loader_.pass_over(object);
  }

  void add(const Kind& kind, Value object, const Whereabouts& where) {
    found_any_ = true;
    if (std::optional<Predecoded> early = predecoder_.decode(kind, object)) {
      return loader_.add(kind, object, &*early);
    }
    if (is_new(object)) {
      if (is_outside_release(object)) return;
      validate(kind.name, object, where, [&] { return check_manifest(kind, object); });
    }
    try {
      loader_.add(kind, object);
    } catch (const FieldError& error) {
      throw LineError(where.line_of(error.path), error.what());
    }
  }

  // `check` is one of those in strict.h.
  template <typename Check>
  void validate(std::string_view kind, Value object, const Whereabouts& where, Check check) {
    try {
      for (Notice& notice : check()) {
        const Symbol ns = namespace_in(object, loader_.custom_resources().default_namespace());
        loader_.note(reference_to(kind, {ns, Symbol(name_in(object))}), std::move(notice));
      }
    } catch (const FieldError& error) {
      const std::string_view ns = text_of(field_of(object["metadata"], "namespace"));
      throw LineError(where.line_of(error.path),
                      fmt::format("{} {}{}{}: {}", kind, ns, ns.empty() ? "" : "/", name_in(object),
                                  error.what()));
    }
  }

  // A folder may hold any other YAML or JSON.
  void refuse(const char* why) const {
    if (file_.named) throw InputError(why);
  }

  const InputFile& file_;
  Loader& loader_;
  ItemType list_;
  Predecoder predecoder_;
  std::vector<std::pair<std::string, std::size_t>> undecided_;
  bool found_any_ = false;
};

// Returns whether it held any object or list.
bool read_one(const InputFile& file, Loader& loader) {
  HeadKeeper kept(file.text);
  DumpText text(kept);
  FileReader reader(file, loader);
  Predecoder predecoder(loader.custom_resources().default_namespace());
  try {
    read_items(text, [&](const Piece& piece) { reader.visit(piece); }, std::ref(predecoder));
  } catch (const InputError& error) {
    if (!file.named && !reader.found_any() && !looks_like_manifests(kept.head())) return false;
    const std::optional<std::string> advice =
        reader.found_any() ? std::nullopt : advice_for(kept.head());
    throw InputError(fmt::format("{}: {}", file.name, advice.value_or(error.what())));
  }
  if (text.had_logs()) loader.note_dump();
  loader.end_file(file.name);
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
  loader.end_source();
}

void read_text(const std::string& name, std::string_view text, Loader& loader) {
  StringSource bytes(text);
  if (!read_one({name, true, *as_utf8(bytes)}, loader)) refuse_as_empty(name);
  loader.end_source();
}

}  // namespace berth::kube
