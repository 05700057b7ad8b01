#include "document/table.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::size_t kGutter = 2;
constexpr std::size_t kNarrowestWrap = 24;

// How many columns a terminal gives it.
std::size_t width_of_letter(UChar32 letter) {
  if (letter <= 0xff) return 1;
  // Combining accents and invisible characters, such as the zero-width joiner.
  const auto category = static_cast<UCharCategory>(u_charType(letter));
  if (category == U_NON_SPACING_MARK || category == U_ENCLOSING_MARK || category == U_FORMAT_CHAR) {
    return 0;
  }
  const std::int32_t form = u_getIntPropertyValue(letter, UCHAR_EAST_ASIAN_WIDTH);
  return form == U_EA_WIDE || form == U_EA_FULLWIDTH ? 2 : 1;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    UChar32 letter = 0;
    U8_NEXT_OR_FFFD(bytes, at, text.size(), letter);  // NOLINT(bugprone-*): ICU's macro.
    width += width_of_letter(letter);
  }
  return width;
}

bool is_numeric(std::string_view heading) { return heading.starts_with('>'); }

std::string_view title(std::string_view heading) {
  return heading.substr(is_numeric(heading) ? 1 : 0);
}

std::string csv_field(std::string_view raw) {
  std::string text = printable(raw);
  const std::string_view start = trim(text);
  if (start.find_first_of("=+-@") == 0 && !parse_integer(start)) text.insert(0, "'");
  if (text.find_first_of(",;\"") == text.npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string_view escape_for(Tone tone) {
  switch (tone) {
    case Tone::kStrong: return "\x1b[1m";
    case Tone::kFaint: return "\x1b[2m";
    case Tone::kGood: return "\x1b[36m";
    case Tone::kWarning: return "\x1b[33m";
    case Tone::kBad: return "\x1b[1;31m";
    case Tone::kPlain: break;
  }
  return "";
}

}  // namespace

std::string Table::csv() const {
  std::vector<std::string> fields;
  fields.reserve(headings.size());
  for (const std::string& heading : headings) fields.push_back(csv_field(title(heading)));
  std::string text = join(fields, ",") + '\n';
  for (const std::vector<Cell>& row : rows) {
    fields.clear();
    for (const Cell& cell : row) fields.push_back(csv_field(cell.text));
    text += join(fields, ",") + '\n';
  }
  return text;
}

void TextPage::append(std::string_view safe, Tone tone) {
  const bool styled = on_terminal_ && tone != Tone::kPlain && !safe.empty();
  if (styled) text_ += escape_for(tone);
  text_ += safe;
  if (styled) text_ += "\x1b[0m";
}

void TextPage::append_wrapped(std::string_view safe, Tone tone, std::size_t column,
                              std::size_t margin) {
  std::string line;
  bool started = false;
  for (const std::string_view word : split(safe, " ")) {
    if (started && column + 1 + width_of(word) > kWidth && margin + kNarrowestWrap <= kWidth) {
      append(line, tone);
      text_.append("\n").append(margin, ' ');
      line.clear();
      column = margin;
    } else if (started) {
      line += ' ';
      ++column;
    }
    line += word;
    column += width_of(word);
    started = true;
  }
  append(line, tone);
}

void TextPage::put_paragraph(std::string_view text, Tone tone, std::size_t indent,
                             std::size_t hanging) {
  text_.append(indent, ' ');
  append_wrapped(printable(text), tone, indent, indent + hanging);
  text_ += '\n';
}

void TextPage::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void TextPage::heading(std::string_view text) {
  gap();
  paragraph(text, Tone::kStrong);
}

void TextPage::put_table(const Table& table, std::size_t indent) {
  std::vector<Cell> titles;
  std::vector<std::size_t> widths(table.headings.size());
  titles.reserve(widths.size());
  for (const std::string& heading : table.headings) {
    titles.emplace_back(std::string(title(heading)), Tone::kFaint);
  }
  const auto measure = [&](const std::vector<Cell>& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(printable(row[i].text)));
    }
  };
  const auto write = [&](const std::vector<Cell>& row) {
    std::size_t column = indent;
    text_.append(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string safe = printable(row[i].text);
      const std::size_t padding = widths[i] - width_of(safe);
      if (is_numeric(table.headings[i])) {
        append(std::string(padding, ' ') + safe, safe.empty() ? Tone::kPlain : row[i].tone);
        text_.append(kGutter, ' ');
      } else if (i + 1 < widths.size()) {
        append(safe, row[i].tone);
        text_.append(padding + kGutter, ' ');
      } else {
        append_wrapped(safe, row[i].tone, column, column);
      }
      column += widths[i] + kGutter;
    }
    while (text_.ends_with(' ')) text_.pop_back();
    text_ += '\n';
  };
  measure(titles);
  std::ranges::for_each(table.rows, measure);
  if (std::ranges::any_of(titles, [](const Cell& cell) { return !cell.text.empty(); })) {
    write(titles);
  }
  std::ranges::for_each(table.rows, write);
}

}  // namespace berth
