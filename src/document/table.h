#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

enum class Tone : std::uint8_t { kPlain, kStrong, kFaint, kGood, kWarning, kBad };

struct Cell {
  // Implicit, so that a row reads as a list of its texts.
  // NOLINTBEGIN(google-explicit-constructor)
  Cell(std::string content, Tone emphasis = Tone::kPlain)
      : text(std::move(content)), tone(emphasis) {}
  Cell(const char* content, Tone emphasis = Tone::kPlain) : text(content), tone(emphasis) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Tone tone;
};

struct Table {
  // A heading that starts with '>' marks a column of numbers, which is aligned to the right.
  std::vector<std::string> headings;
  std::vector<std::vector<Cell>> rows;

  void add(std::vector<Cell> row) { rows.push_back(std::move(row)); }

  // No cell can become a spreadsheet formula.
  std::string csv() const;
};

// What an answer for a person is put on.
class Page {
 public:
  virtual ~Page() = default;

  // Whether colour and bars are in place.
  virtual bool on_terminal() const { return false; }

  // If it is wrapped, later lines are indented by `hanging` more.
  void paragraph(std::string_view text, Tone tone = Tone::kPlain, std::size_t indent = 0,
                 std::size_t hanging = 0) {
    put_paragraph(text, tone, indent, hanging);
  }
  // A blank line, unless there is one already.
  virtual void gap() = 0;
  virtual void heading(std::string_view text) = 0;
  void table(const Table& table, std::size_t indent = 0) { put_table(table, indent); }

 private:
  virtual void put_paragraph(std::string_view text, Tone tone, std::size_t indent,
                             std::size_t hanging) = 0;
  virtual void put_table(const Table& table, std::size_t indent) = 0;
};

// A page as text, 100 columns wide. Paragraphs and the last column of a table are wrapped at
// spaces. Control characters in what it is given are escaped.
class TextPage final : public Page {
 public:
  static constexpr std::size_t kWidth = 100;

  explicit TextPage(bool on_terminal = false) : on_terminal_(on_terminal) {}

  bool on_terminal() const override { return on_terminal_; }
  void gap() override;
  void heading(std::string_view text) override;

  const std::string& text() const { return text_; }

 private:
  void put_paragraph(std::string_view text, Tone tone, std::size_t indent,
                     std::size_t hanging) override;
  void put_table(const Table& table, std::size_t indent) override;
  void append(std::string_view safe, Tone tone);
  void append_wrapped(std::string_view safe, Tone tone, std::size_t column, std::size_t margin);

  bool on_terminal_;
  std::string text_;
};

}  // namespace berth
