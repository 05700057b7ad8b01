#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"
#include "document/source.h"

// What the JSON and the YAML reader share. Both cut their input into pieces of JSON text.

namespace berth {

// No single object may be larger, aliases expanded. The API server stores none above 1.5 MiB.
inline constexpr std::size_t kMaxPieceBytes = std::size_t{256} << 20;

enum class PieceKind : unsigned char {
  kDocument,   // A whole document that is no list.
  kListStart,  // The fields of a list that come before its `items`.
  kItem,       // One of the `items`, or an element of a document that is an array.
  kListEnd,    // All fields of the list but its `items`.
};

// Says where an unquoted YAML scalar, such as `010` or `no`, is text as it was written: by its key,
// or that of its list, and by the key of the mapping that holds that.
using TextKeys = bool (*)(std::string_view outer_key, std::string_view key);

class PieceSink {
 public:
  virtual ~PieceSink() = default;
  // `verbatim`: the text is as it stood in the file, so that lines within it can be counted.
  virtual void add(PieceKind kind, std::string_view json, std::size_t line, bool verbatim) = 0;
  virtual TextKeys text_keys() const { return nullptr; }
};

class LineError : public InputError {
 public:
  LineError(std::size_t line, const std::string& cause)
      : InputError("line " + std::to_string(line) + ": " + cause) {}
};

// Reads JSON documents in a row. If something else follows, or comes first, cut_yaml gets the rest.
void cut_documents(Source& text, bool split_lists, PieceSink& sink);

// Where some YAML starts in its file.
struct YamlStart {
  std::size_t line = 1;
  std::size_t byte = 0;
};
struct YamlSummary {
  std::size_t last_line = 0;
  bool has_anchors = false;
};
YamlSummary cut_yaml(Source& text, YamlStart start, bool split_lists, PieceSink& sink);

// The same with lists split. A long list as kubectl writes it is cut on several threads.
void cut_yaml_in_slices(Source& text, std::size_t first_line, PieceSink& sink,
                        std::size_t slice_bytes = std::size_t{1} << 18);

}  // namespace berth
