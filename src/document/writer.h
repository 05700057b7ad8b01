#pragma once

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

class Value;

// Appends the text as a JSON string.
void append_quoted(std::string& out, std::string_view text);

// Writes one document, front to back, without building a tree.
//
//   writer.object([&] { writer.field("name", name).array("pods", pods, write_pod); });
class Writer {
 public:
  enum class Syntax : std::uint8_t {
    kCompactJson,
    kJson,  // The first two levels have a line for each entry, so that lists can be grepped.
    kYaml,
  };

  // With a file, the text goes there in pieces, and finish() must be called. Without, see take().
  explicit Writer(Syntax syntax = Syntax::kCompactJson, std::FILE* file = nullptr)
      : syntax_(syntax), file_(file) {}

  Writer& begin_object() { return open('{'); }
  Writer& end_object() { return close('}'); }
  Writer& begin_array() { return open('['); }
  Writer& end_array() { return close(']'); }
  Writer& key(std::string_view name);

  Writer& null() { return literal("null"); }
  // A value that is JSON already. Not for YAML.
  Writer& json(std::string_view text) { return literal(text); }
  Writer& value(std::string_view text);
  Writer& value(const char* text) { return value(std::string_view(text)); }
  Writer& value(double number);
  Writer& value(const Value& parsed);
  template <std::integral T>
  Writer& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return literal(number ? "true" : "false");
    } else {
      return integer(static_cast<std::int64_t>(number));
    }
  }
  template <typename T>
  Writer& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }

  template <typename T>
  Writer& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  Writer& field_or_null(std::string_view name, std::string_view text) {
    return text.empty() ? key(name).null() : field(name, text);
  }
  template <std::invocable Fields>
  Writer& object(Fields fields) {
    begin_object();
    fields();
    return end_object();
  }
  template <typename Items, typename Each>
  Writer& array(std::string_view name, const Items& items, Each each) {
    key(name).begin_array();
    for (const auto& item : items) each(item);
    return end_array();
  }
  template <typename Items>
  Writer& array(std::string_view name, const Items& items) {
    return array(name, items, [this](const auto& item) { value(item); });
  }

  // For a long array. `write(part, first, end)` writes some of the items to a writer of their own,
  // and may be called on several threads at once.
  using WritePart = std::function<void(Writer& part, std::size_t first, std::size_t end)>;
  Writer& array_in_parts(std::string_view name, std::size_t count, const WritePart& write,
                         std::size_t part_size = 4096);

  // Ends the last line and writes what is left to the file.
  void finish();
  std::string take();

 private:
  struct Level {
    bool is_array;
    bool empty = true;
  };

  Writer& open(char bracket);
  Writer& close(char bracket);
  Writer& literal(std::string_view text);
  Writer& integer(std::int64_t number);
  void flush_if_full();
  void start_entry();
  void start_value();
  void start_scalar();
  void new_line(std::size_t indent);
  void append_text(std::string_view text);
  // Where so many more bytes can go.
  char* room_for(std::size_t bytes);
  void put(char byte);
  void put(std::string_view bytes);

  Syntax syntax_;
  std::FILE* file_;
  // The text so far is its first `used_` bytes.
  std::string buffer_;
  std::size_t used_ = 0;
  std::vector<Level> levels_;
};

// Writes all of the text. Throws std::system_error if the file will not take it.
void write_all(std::FILE* file, std::string_view text);

}  // namespace berth
