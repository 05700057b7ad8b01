#include "kube/model/labels.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace berth::kube {
namespace {

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : text_(text), left_(trim(text)) {}

  Selector parse() {
    Selector selector;
    if (left_.empty()) return selector;
    do {
      selector.require(requirement());
    } while (take(","));
    if (!left_.empty()) fail("a comma");
    return selector;
  }

 private:
  Requirement requirement() {
    const bool negated = take("!");
    Requirement result{.key = word()};
    if (result.key.empty()) fail("a label's key");
    if (negated || left_.empty() || left_.starts_with(',')) {
      result.op = negated ? Operator::kDoesNotExist : Operator::kExists;
    } else if (const std::optional<Operator> op = comparison()) {
      result.op = *op;
      result.values = {word()};
      const bool numeric = op == Operator::kGt || op == Operator::kLt;
      if (numeric && !parse_integer(result.values[0].str())) fail("a whole number");
    } else {
      result.op = take("notin") ? Operator::kNotIn : Operator::kIn;
      if (result.op == Operator::kIn && !take("in")) fail("=, !=, in or notin");
      if (!take("(")) fail("(");
      do {
        result.values.push_back(word());
      } while (take(","));
      if (!take(")")) fail(")");
    }
    return result;
  }

  std::optional<Operator> comparison() {
    if (take("==") || take("=")) return Operator::kIn;
    if (take("!=")) return Operator::kNotIn;
    if (take(">")) return Operator::kGt;
    if (take("<")) return Operator::kLt;
    return std::nullopt;
  }

  bool take(std::string_view token) {
    if (!left_.starts_with(token)) return false;
    left_ = trim(left_.substr(token.size()));
    return true;
  }

  Symbol word() {
    const auto end = std::ranges::find_if_not(left_, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
    });
    const std::string_view found(left_.begin(), end);
    take(found);
    return Symbol(found);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(fmt::format("the selector \"{}\" needs {} {}", text_, expected,
                                 left_.empty() ? "at its end" : fmt::format("at \"{}\"", left_)));
  }

  std::string_view text_;
  std::string_view left_;
};

}  // namespace

const Symbol* Labels::search(const Symbol& key) const {
  const auto place = std::ranges::lower_bound(labels_, key, {}, &Label::first);
  return place != labels_.end() && place->first == key ? &place->second : nullptr;
}

void Labels::set(const Symbol& key, Symbol value) {
  const auto place = std::ranges::lower_bound(labels_, key, {}, &Label::first);
  if (place != labels_.end() && place->first == key) {
    place->second = std::move(value);
  } else {
    labels_.emplace(place, key, std::move(value));
  }
}

void Labels::erase(const Symbol& key) {
  std::erase_if(labels_, [&](const Label& label) { return label.first == key; });
}

bool Labels::includes(const Labels& other) const {
  return std::ranges::all_of(other, [&](const Label& label) {
    const Symbol* value = find(label.first);
    return value != nullptr && *value == label.second;
  });
}

bool Requirement::accepts(const Symbol* value) const {
  if (value == nullptr) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  switch (op) {
    case Operator::kIn: return std::ranges::find(values, *value) != values.end();
    case Operator::kNotIn: return std::ranges::find(values, *value) == values.end();
    case Operator::kExists: return true;
    case Operator::kDoesNotExist: return false;
    case Operator::kGt:
    case Operator::kLt: break;
  }
  const std::optional<std::int64_t> number = parse_integer(value->str());
  const std::optional<std::int64_t> bound = parse_integer(values.front().str());
  return number && bound && (op == Operator::kGt ? *number > *bound : *number < *bound);
}

std::string Requirement::str() const {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Symbol& value : values) texts.push_back(value.str());
  const std::string list = join(texts, ",");
  const bool one = values.size() == 1;
  switch (op) {
    case Operator::kIn: return key.str() + (one ? "=" + list : " in (" + list + ")");
    case Operator::kNotIn: return key.str() + (one ? "!=" + list : " notin (" + list + ")");
    case Operator::kExists: return key.str();
    case Operator::kDoesNotExist: return "!" + key.str();
    case Operator::kGt: return key.str() + ">" + list;
    case Operator::kLt: break;
  }
  return key.str() + "<" + list;
}

Selector Selector::from_labels(const Labels& labels) {
  Selector selector;
  for (const auto& [key, value] : labels) {
    selector.requirements.push_back({key, Operator::kIn, {value}});
  }
  return selector;
}

Selector Selector::parse(std::string_view text) { return SelectorParser(text).parse(); }

bool Selector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements,
                             [&](const Requirement& each) { return each.matches(labels); });
}

void Selector::require(Requirement requirement) {
  if (std::ranges::find(requirements, requirement) == requirements.end()) {
    requirements.push_back(std::move(requirement));
  }
}

void Selector::require_all(std::vector<Requirement> more) {
  if (more.empty()) return;
  absl::flat_hash_set<Requirement> known(requirements.begin(), requirements.end());
  for (Requirement& requirement : more) {
    if (known.insert(requirement).second) requirements.push_back(std::move(requirement));
  }
}

std::string Selector::str() const {
  std::vector<std::string> texts;
  texts.reserve(requirements.size());
  for (const Requirement& requirement : requirements) texts.push_back(requirement.str());
  return join(texts, ",");
}

}  // namespace berth::kube
