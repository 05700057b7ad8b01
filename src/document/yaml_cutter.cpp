#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <yaml.h>

#include <exception>
#include <vector>

#include "document/cutting.h"
#include "document/value.h"
#include "document/writer.h"
#include "document/yaml_scalar.h"

namespace berth {
namespace {

// Aliases and anchors may copy this much, plus a multiple of the input read so far.
constexpr std::size_t kAliasAllowance = std::size_t{16} << 20;
constexpr std::size_t kAliasGrowth = 100;

std::string_view as_text(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

// Turns libyaml's events into JSON text, as kubectl would read them. Keys and items keep their
// lines, so that a fault can be traced to one.
class YamlCutter {
 public:
  YamlCutter(Source& text, YamlStart start, bool split_lists, PieceSink& sink)
      : text_(text),
        first_line_(start.line),
        first_byte_(start.byte),
        split_lists_(split_lists),
        sink_(sink) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, read, this);
  }
  YamlCutter(const YamlCutter&) = delete;
  YamlCutter& operator=(const YamlCutter&) = delete;
  ~YamlCutter() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  YamlSummary run() {
    bool has_anchors = false;
    for (advance(); event_.type != YAML_STREAM_END_EVENT; advance()) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      advance();
      cut_document();
      has_anchors = has_anchors || !anchors_.empty();
    }
    return {line(), has_anchors};
  }

 private:
  static int read(void* self, unsigned char* buffer, std::size_t size, std::size_t* count) {
    auto& cutter = *static_cast<YamlCutter*>(self);
    try {
      *count = cutter.text_.read({reinterpret_cast<char*>(buffer), size});
      return 1;
    } catch (...) {  // It must not unwind through C.
      cutter.read_error_ = std::current_exception();
      return 0;
    }
  }

  std::size_t line() const { return first_line_ + event_.start_mark.line; }

  void advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return;
    if (read_error_) std::rethrow_exception(read_error_);
    if (parser_.problem == nullptr) throw std::bad_alloc();
    const std::string_view problem = parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      throw InputError(
          fmt::format("byte {}: not text in UTF-8, nor in UTF-16 with a byte order "
                      "mark ({})",
                      first_byte_ + parser_.problem_offset, problem));
    }
    std::string cause = fmt::format("not valid YAML: {}", problem);
    if (parser_.buffer.pointer != nullptr && *parser_.buffer.pointer == '\t') {
      cause = "not valid YAML: a tab is used to indent; use spaces";
    } else if (parser_.context != nullptr &&
               parser_.context_mark.line != parser_.problem_mark.line) {
      cause += fmt::format(" {} that starts on line {}", parser_.context,
                           first_line_ + parser_.context_mark.line);
    }
    throw LineError(first_line_ + parser_.problem_mark.line, cause);
  }

  void cut_document() {
    const std::size_t first = line();
    written_line_ = first;
    std::string json;
    if (split_lists_ && event_.type == YAML_SEQUENCE_START_EVENT) {
      sink_.add(PieceKind::kListStart, "{}", first, false);
      cut_items();
      sink_.add(PieceKind::kListEnd, "{}", first, false);
      return;
    }
    is_list_ = false;
    convert(json, 0);
    if (json == "null") return;
    sink_.add(is_list_ ? PieceKind::kListEnd : PieceKind::kDocument, json, first, false);
  }

  void cut_items() {
    std::string json;
    for (advance(); event_.type != YAML_SEQUENCE_END_EVENT; advance()) {
      const std::size_t first = line();
      written_line_ = first;
      json.clear();
      convert(json, 2);
      sink_.add(PieceKind::kItem, json, first, false);
    }
    written_line_ = line();
  }

  // Appends the node that starts at the current event, and stops on its last event.
  void convert(std::string& out, std::size_t depth) {
    if (depth >= JsonParser::kMaxDepth) {
      throw LineError(
          line(), fmt::format("nested deeper than the limit of {} levels", JsonParser::kMaxDepth));
    }
    const std::size_t start = out.size();
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = as_text(event_.data.scalar.anchor);
      convert_scalar(out);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = as_text(event_.data.sequence_start.anchor);
      convert_sequence(out, depth);
    } else if (event_.type == YAML_MAPPING_START_EVENT) {
      anchor = as_text(event_.data.mapping_start.anchor);
      convert_mapping(out, depth);
    } else {
      const std::string_view name = as_text(event_.data.alias.anchor);
      const auto found = anchors_.find(std::string(name));
      if (found == anchors_.end()) {
        throw LineError(line(), "an alias (*) names no earlier anchor (&); quote it if it is text");
      }
      out += copied(found->second);
    }
    if (!anchor.empty()) {
      std::erase(anchors_[anchor] = copied(std::string_view(out).substr(start)), '\n');
    }
    if (out.size() > kMaxPieceBytes) {
      throw LineError(line(), fmt::format("the object is larger than the limit of {} MiB",
                                          kMaxPieceBytes >> 20));
    }
  }

  std::string_view copied(std::string_view text) {
    copied_bytes_ += text.size();
    if (copied_bytes_ > kAliasAllowance + kAliasGrowth * (first_byte_ + parser_.offset)) {
      throw LineError(line(), fmt::format("aliases grow past the limit of {} MiB plus {} times the "
                                          "input",
                                          kAliasAllowance >> 20, kAliasGrowth));
    }
    return text;
  }

  std::string_view scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  void convert_scalar(std::string& out) const {
    const std::string_view tag = as_text(event_.data.scalar.tag);
    const bool is_typed = tag.empty() ? event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE
                                      : tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG ||
                                            tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
    const auto json = is_typed ? plain_scalar_as_json(scalar()) : std::nullopt;
    if (json && (*json == "null" || !is_under_text_key())) {
      out += *json;
    } else {
      append_quoted(out, scalar());
    }
  }

  bool is_under_text_key() const {
    return text_keys_ != nullptr && text_keys_(keys_[keys_.size() - 2], keys_.back());
  }

  static void separate(std::string& out) {
    if (out.back() != '{' && out.back() != '[') out += ',';
  }

  void start_entry(std::string& out) {
    separate(out);
    if (line() <= written_line_) return;
    out.append(line() - written_line_, '\n');
    written_line_ = line();
  }

  void convert_sequence(std::string& out, std::size_t depth) {
    out += '[';
    for (advance(); event_.type != YAML_SEQUENCE_END_EVENT; advance()) {
      start_entry(out);
      convert(out, depth + 1);
    }
    out += ']';
  }

  void convert_mapping(std::string& out, std::size_t depth) {
    const std::size_t first = line();
    out += '{';
    if (text_keys_ != nullptr) keys_.emplace_back();
    for (advance(); event_.type != YAML_MAPPING_END_EVENT; advance()) {
      if (event_.type == YAML_SCALAR_EVENT && scalar() == "<<" &&
          event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        merge(out, depth);
        continue;
      }
      start_entry(out);
      convert_key(out, depth);
      const bool is_items = split_lists_ && depth == 0 && out.ends_with("\"items\"");
      out += ':';
      advance();
      if (is_items && event_.type == YAML_SEQUENCE_START_EVENT) {
        is_list_ = true;
        out += "null";
        sink_.add(PieceKind::kListStart, out + '}', first, false);
        cut_items();
      } else {
        convert(out, depth + 1);
      }
    }
    if (text_keys_ != nullptr) keys_.pop_back();
    out += '}';
  }

  void convert_key(std::string& out, std::size_t depth) {
    const std::size_t start = out.size();
    if (text_keys_ != nullptr) keys_.back() = event_.type == YAML_SCALAR_EVENT ? scalar() : "";
    convert(out, depth + 1);
    if (out[start] == '{' || out[start] == '[') {
      throw LineError(line(),
                      "a key is not plain text. If this is a template with {{ }}, render "
                      "it first, as with `helm template`");
    }
    if (out[start] != '"') out.insert(start, 1, '"').push_back('"');
  }

  // The merged fields are written in place. As the last of two equal keys wins, they override those
  // before them, and of several merged mappings the first must be written last.
  void merge(std::string& out, std::size_t depth) {
    advance();
    std::string fields;
    const auto prepend_mapping = [&] {
      std::string json;
      convert(json, depth + 1);
      if (json.front() != '{') throw LineError(line(), "<< takes a mapping or a list of them");
      if (json.size() == 2) return;
      fields = copied(json.substr(1, json.size() - 2) + (fields.empty() ? "" : ",") + fields);
    };
    if (event_.type == YAML_SEQUENCE_START_EVENT) {
      for (advance(); event_.type != YAML_SEQUENCE_END_EVENT; advance()) prepend_mapping();
    } else {
      prepend_mapping();
    }
    if (fields.empty()) return;
    separate(out);
    out += fields;
  }

  Source& text_;
  std::size_t first_line_;
  std::size_t first_byte_;
  bool split_lists_;
  PieceSink& sink_;
  const TextKeys text_keys_ = sink_.text_keys();
  // Those of the mappings that are open, after two empty ones. Kept only for `text_keys_`.
  std::vector<std::string> keys_{2};
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::exception_ptr read_error_;
  absl::flat_hash_map<std::string, std::string> anchors_;
  std::size_t copied_bytes_ = 0;
  // The line of the file that the piece's text has reached.
  std::size_t written_line_ = 0;
  bool is_list_ = false;
};

}  // namespace

YamlSummary cut_yaml(Source& text, YamlStart start, bool split_lists, PieceSink& sink) {
  return YamlCutter(text, start, split_lists, sink).run();
}

}  // namespace berth
