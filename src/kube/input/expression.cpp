#include "kube/input/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"

namespace berth::kube {
namespace {

using Json = nlohmann::json;

constexpr auto kOperators =
    std::to_array<std::string_view>({"$if", "$is", "$then", "$else", "$each", "$first", "$merge",
                                     "$max", "$sum", "$product", "$from", "$pick"});

// Whether the operator makes one value of a list of them.
bool combines(std::string_view name) {
  return name == "$first" || name == "$merge" || name == "$max" || name == "$sum" ||
         name == "$product";
}

// A text as what stands before its first reference, the reference's path, and the rest.
struct Interpolation {
  std::string_view before;
  FieldPath path;
  std::string_view after;
};

std::optional<Interpolation> first_reference(std::string_view text) {
  const std::size_t open = text.find("${");
  if (open == std::string_view::npos) return std::nullopt;
  const std::size_t close = text.find('}', open);
  if (close == std::string_view::npos) throw InputError("a ${ is not closed");
  return Interpolation{text.substr(0, open),
                       parse_field_path(text.substr(open + 2, close - open - 2)),
                       text.substr(close + 1)};
}

FieldPath sole_reference(std::string_view text) {
  std::optional<Interpolation> found = first_reference(text);
  if (!found || !found->before.empty() || !found->after.empty()) {
    throw InputError("expected one reference, such as ${spec.replicas}");
  }
  return std::move(found->path);
}

// Checks an expression, and finds the fields that it may read. The parent's start with `parent`.
class ReadFinder {
 public:
  std::vector<FieldRead> run(Value source) && {
    visit(source);
    return std::move(reads_);
  }

 private:
  template <typename Parse>
  static auto parsed_at(Value place, Parse parse) {
    try {
      return parse();
    } catch (const FieldError&) {
      throw;
    } catch (const InputError& error) {
      place.fail(error.what());
    }
  }

  void visit(Value source) {
    if (source.is(Value::Type::kObject)) {
      visit_mapping(source);
    } else if (source.is(Value::Type::kArray)) {
      for (const Value item : source.items()) visit(item);
    } else if (source.is(Value::Type::kString)) {
      std::string_view rest = source.string();
      while (const auto found = parsed_at(source, [&] { return first_reference(rest); })) {
        for (FieldPath& path : resolve(found->path, source)) reads_.push_back({std::move(path)});
        rest = found->after;
      }
    }
  }

  void visit_mapping(Value mapping) {
    const std::vector<FieldPath> outer_items = items_;
    if (const Value each = mapping["$each"]) items_ = items_of(each);
    for (const auto& [key, value] : mapping.members()) {
      check_operator(mapping, key, value);
      if (key == "$if") {
        for (FieldPath& path : resolve(value)) {
          reads_.push_back({std::move(path), mapping.has("$is")});
        }
      } else if (key == "$from") {
        for (const Value name : mapping.require("$pick").items()) {
          for (FieldPath& path : resolve(value)) {
            path.emplace_back(name.string());
            reads_.push_back({std::move(path)});
          }
        }
      } else if (key != "$each") {
        visit(value);
      }
    }
    items_ = outer_items;
  }

  static void check_operator(Value mapping, std::string_view key, Value value) {
    if (!key.starts_with('$')) return;
    if (std::ranges::count(kOperators, key) == 0) {
      const auto meant = nearest_word(key, kOperators);
      value.fail("unknown operator" + did_you_mean(meant));
    }
    if (key == "$is" || key == "$then" || key == "$else") mapping.require("$if");
    if (key == "$pick") mapping.require("$from");
    const bool takes_list = combines(key) || key == "$pick";
    if (takes_list && !value.is(Value::Type::kArray)) value.fail("expected a list");
    if (!value && (key == "$if" || key == "$each" || key == "$from")) {
      value.fail("expected a reference");
    }
  }

  std::vector<FieldPath> items_of(Value each) {
    std::vector<FieldPath> items;
    if (each.is(Value::Type::kArray)) {
      for (const Value one : each.items()) {
        std::ranges::move(resolve(one), std::back_inserter(items));
      }
    } else {
      items = resolve(each);
      for (FieldPath& path : items) path.emplace_back("*");
    }
    for (const FieldPath& path : items) reads_.push_back({path, false});
    return items;
  }

  std::vector<FieldPath> resolve(Value reference) const {
    return resolve(parsed_at(reference, [&] { return sole_reference(reference.string()); }),
                   reference);
  }

  std::vector<FieldPath> resolve(const FieldPath& path, Value place) const {
    if (path.front() != "item" && path.front() != "key") return {path};
    if (items_.empty()) place.fail(path.front() + " has a meaning only within $each");
    if (path.front() == "key") return {};
    std::vector<FieldPath> paths = items_;
    for (FieldPath& each : paths) each.insert(each.end(), path.begin() + 1, path.end());
    return paths;
  }

  std::vector<FieldPath> items_;
  std::vector<FieldRead> reads_;
};

void merge_into(Json& base, const Json& more) {
  if (base.is_object() && more.is_object()) {
    for (auto field = more.begin(); field != more.end(); ++field) {
      merge_into(base[field.key()], *field);
    }
  } else if (base.is_array() && more.is_array()) {
    for (const Json& item : more) {
      const auto twin = std::find_if(base.begin(), base.end(), [&](const Json& each) {
        return each.contains("name") && item.contains("name") ? each["name"] == item["name"]
                                                              : each == item;
      });
      if (twin == base.end()) {
        base.push_back(item);
      } else if (*twin != item) {
        merge_into(*twin, item);
      }
    }
  } else if (!more.is_null()) {
    base = more;
  }
}

// Annotations hold their numbers as text.
std::int64_t as_count(const Json& value) {
  std::optional<std::int64_t> number;
  if (value.is_number_integer()) number = value.get<std::int64_t>();
  if (value.is_string()) number = parse_integer(value.get_ref<const std::string&>());
  if (!number || !std::in_range<std::int32_t>(*number)) {
    throw InputError(fmt::format("expected a count, found {}", value.dump()));
  }
  return *number;
}

// Null stands for what is absent.
struct Evaluation {
  const Json& object;
  const Json& parent;
  Json item;
  Json key;

  Json of(const Json& source) const {
    if (source.is_string()) return of_text(source.get_ref<const std::string&>());
    if (source.is_array()) return of_list(source);
    if (!source.is_object()) return source;
    return source.contains("$each") ? of_each(source) : of_conditional(source);
  }

  Json look_up(const FieldPath& path) const {
    const Json* at = &object;
    if (path.front() == "parent") at = &parent;
    if (path.front() == "item") at = &item;
    if (path.front() == "key") at = &key;
    for (std::size_t i = at == &object ? 0 : 1; i < path.size(); ++i) {
      if (!at->contains(path[i])) return nullptr;
      at = &(*at)[path[i]];
    }
    return *at;
  }

  Json of_text(std::string_view text) const {
    std::string result;
    const std::size_t length = text.size();
    while (const std::optional<Interpolation> found = first_reference(text)) {
      Json value = look_up(found->path);
      const bool is_all = text.size() == length && found->before.empty() && found->after.empty();
      if (is_all || value.is_null()) return value;
      result.append(found->before) += value.is_string() ? value.get<std::string>() : value.dump();
      text = found->after;
    }
    return result += text;
  }

  static void append(Json& list, Json value) {
    if (value.is_array()) {
      for (Json& each : value) list.push_back(std::move(each));
    } else if (!value.is_null()) {
      list.push_back(std::move(value));
    }
  }

  Json of_list(const Json& source) const {
    if (source.empty()) return source;
    Json list;
    for (const Json& each : source) append(list, of(each));
    return list;
  }

  Json of_each(const Json& source) const {
    Json list;
    const auto add = [&](Json name, Json entry) {
      if (entry.is_null()) return;
      append(list,
             Evaluation{object, parent, std::move(entry), std::move(name)}.of_conditional(source));
    };
    const Json& each = source["$each"];
    if (each.is_array()) {
      for (const Json& one : each) {
        const FieldPath path = sole_reference(one.get_ref<const std::string&>());
        add(path.back(), look_up(path));
      }
      return list;
    }
    const Json entries = of(each);
    if (entries.is_object()) {
      for (auto entry = entries.begin(); entry != entries.end(); ++entry) add(entry.key(), *entry);
    } else if (entries.is_array()) {
      for (std::size_t i = 0; i < entries.size(); ++i) add(i, entries[i]);
    }
    return list;
  }

  Json of_conditional(const Json& source) const {
    if (source.contains("$if")) {
      const Json value = of(source["$if"]);
      const bool holds = source.contains("$is") ? value == of(source["$is"])
                                                : !value.is_null() && value != Json(false);
      if (!holds) return source.contains("$else") ? of(source["$else"]) : Json();
      if (source.contains("$then")) return of(source["$then"]);
    }
    return of_mapping(source);
  }

  Json of_mapping(const Json& source) const {
    if (source.empty()) return source;
    Json result;
    // In order of key, which puts the operators first.
    for (auto field = source.begin(); field != source.end(); ++field) {
      Json value;
      if (field.key().starts_with('$')) {
        value = of_operator(field.key(), source);
      } else if (Json content = of(*field); !content.is_null()) {
        value[field.key()] = std::move(content);
      }
      merge_into(result, value);
    }
    return result;
  }

  Json of_operator(const std::string& name, const Json& source) const {
    Json result;
    if (name == "$pick") {
      const Json from = of(source["$from"]);
      for (const Json& each : source[name]) {
        const auto& wanted = each.get_ref<const std::string&>();
        if (from.contains(wanted)) result[wanted] = from[wanted];
      }
    }
    if (!combines(name)) return result;
    for (const Json& operand : source[name]) {
      Json value = of(operand);
      if (value.is_null()) continue;
      if (name == "$first") return value;
      if (name == "$merge") {
        merge_into(result, value);
      } else if (result.is_null()) {
        result = as_count(value);
      } else if (name == "$max") {
        result = std::max(as_count(result), as_count(value));
      } else if (name == "$sum") {
        result = as_count(result) + as_count(value);
      } else {
        result = as_count(result) * as_count(value);
      }
    }
    return result;
  }
};

}  // namespace

FieldPath parse_field_path(std::string_view text) {
  FieldPath path;
  for (std::string_view rest = text; path.empty() || !rest.empty();) {
    const bool is_bracketed = rest.starts_with('[');
    if (is_bracketed || (!path.empty() && rest.starts_with('.'))) rest.remove_prefix(1);
    const std::size_t end = rest.find_first_of(is_bracketed ? "]" : ".[");
    if (rest.empty() || end == 0 || (is_bracketed && end == std::string_view::npos)) {
      throw InputError(fmt::format("\"{}\" is no path of a field", text));
    }
    path.emplace_back(rest.substr(0, end));
    rest.remove_prefix(path.back().size() + (is_bracketed ? 1 : 0));
  }
  return path;
}

std::string merge_json(std::string_view base, std::string_view more) {
  Json merged = Json::parse(base);
  merge_into(merged, Json::parse(more));
  return merged.dump();
}

struct Expression::Tree {
  Json source;
};

Expression::Expression(Value source)
    : tree_(std::make_shared<Tree>(Tree{Json::parse(source.json())})) {
  for (FieldRead& read : ReadFinder().run(source)) {
    if (read.path.front() == "parent") {
      read.path.erase(read.path.begin());
      parent_reads_.push_back(std::move(read));
    } else {
      object_reads_.push_back(std::move(read));
    }
  }
}

std::string Expression::evaluate(std::string_view object, std::string_view parent) const {
  const Json own = Json::parse(object);
  const Json above = Json::parse(parent);
  return Evaluation{own, above}.of(tree_->source).dump();
}

}  // namespace berth::kube
