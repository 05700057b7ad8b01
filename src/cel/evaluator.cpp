#include "cel/evaluator.h"

#include <fmt/core.h>

#include <array>

#include "cel/comparison.h"
#include "cel/functions.h"
#include "cel/limits.h"

namespace berth::cel {
namespace {

constexpr TypeSet kKeyTypes = TypeSet(Type::kBool) | Type::kInt | Type::kUint | Type::kString;

// Of a value that ought to be a bool, and is not.
Value as_fault(const Value& value) { return value.error() ? value : no_such_overload(); }

// Combines the terms of &&, ||, all and exists. One decisive term settles the result, whatever the
// others are. Failing that, a term that is unsupported might have been decisive.
class Junction {
 public:
  explicit Junction(bool decisive) : decisive_(decisive), result_(Value::of(!decisive)) {}

  // Whether the result is now settled.
  bool add(const Value& term) {
    const std::optional<bool> truth = term.as_bool();
    if (truth == decisive_) {
      result_ = term;
      return true;
    }
    if (!truth && (!result_.error() || term.is_unsupported())) result_ = as_fault(term);
    return false;
  }

  const Value& result() const { return result_; }

 private:
  bool decisive_;
  Value result_;
};

// What a list or a map has under a key. nullopt if it has nothing, or is neither.
std::optional<Value> look_up(const Value& container, const Value& key) {
  if (!kKeyTypes.has(key.type()) && !key.is(Type::kDouble)) {
    return Value::unsupported(fmt::format("a key of type {} is not supported", key.type_name()));
  }
  if (container.is(Type::kMap)) {
    const Value* found = container.find(key);
    if (found == nullptr) found = container.missing();
    return found ? std::optional(*found) : std::nullopt;
  }
  if (!container.is(Type::kList)) return std::nullopt;
  const std::optional<Value> index = exactly_as(Type::kInt, key);
  if (!index && (key.is(Type::kString) || key.is(Type::kBool))) {
    return Value::failure(fmt::format("unsupported index type '{}' in list", key.type_name()));
  }
  if (!index) {
    return Value::failure(fmt::format("unsupported index value {} in list", plain_text(key)));
  }
  if (index->integer() < 0 || index->integer() >= std::ssize(container.items())) {
    return std::nullopt;
  }
  return container.items()[index->integer()];
}

class Evaluator {
 public:
  explicit Evaluator(std::span<const Value> variables)
      : scope_(variables.begin(), variables.end()) {}

  Value evaluate(const Node& node) {
    meter_.charge(1);
    Value result = compute(node);
    // Through variables, a value can get deeper than the expression. To compare or free it
    // recurses.
    if (result.depth() > kMostDepth) {
      throw Abandoned{fmt::format("a value is nested more than {} deep", kMostDepth)};
    }
    return result;
  }

 private:
  Value compute(const Node& node) {
    using enum Node::Kind;
    switch (node.kind) {
      case kLiteral: return node.value;
      case kVariable: return scope_[node.slot];
      case kSelect:
      case kOptionalSelect:
      case kHas: return select(node);
      case kList: return list(node);
      case kMap: return map(node);
      case kCall: return call(node);
      case kAnd:
      case kOr: return junction(node);
      case kConditional: return conditional(node);
      case kOptionalOr:
      case kOrValue: return alternative(node);
      case kBind: return evaluate_with(evaluate(node.operands[0]), node.operands[1]);
      case kOptMap:
      case kOptFlatMap: return map_optional(node);
      case kAll:
      case kExists:
      case kExistsOne:
      case kTransform: break;
    }
    return comprehension(node);
  }

  Value evaluate_with(Value variable, const Node& body) {
    scope_.push_back(std::move(variable));
    Value result = evaluate(body);
    scope_.pop_back();
    return result;
  }

  Value select(const Node& node) {
    Value operand = evaluate(node.operands[0]);
    if (operand.error()) return operand;
    const bool is_test = node.kind == Node::Kind::kHas;
    const bool is_wrapped = operand.is(Type::kOptional);
    const Value* container = is_wrapped ? operand.content() : &operand;
    if (container == nullptr) return is_test ? Value::of(false) : operand;
    Value key = evaluate(node.operands[1]);
    if (key.error()) return key;
    meter_.charge(key.weight() - 1);

    std::optional<Value> found = look_up(*container, key);
    if (found && found->error()) return *found;
    if (is_test) return Value::of(found.has_value());
    if (is_wrapped || node.kind == Node::Kind::kOptionalSelect) {
      return found ? Value::some(std::move(*found)) : Value::none();
    }
    if (found) return std::move(*found);
    return Value::failure((container->is(Type::kList) ? "index out of bounds: " : "no such key: ") +
                          plain_text(key));
  }

  Value list(const Node& node) {
    std::vector<Value> items;
    for (const Node& operand : node.operands) {
      items.push_back(evaluate(operand));
      if (items.back().error()) return items.back();
    }
    return Value::list(std::move(items));
  }

  Value map(const Node& node) {
    Value parts = list(node);
    if (parts.error()) return parts;
    const std::span<const Value> items = parts.items();
    std::vector<Value::Pair> pairs;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      if (!kKeyTypes.has(items[i].type()) || !items[i].is(items[0].type())) {
        return Value::unsupported("the keys of a map must be all bools, ints, uints or strings");
      }
      meter_.charge(items[i].weight());
      pairs.emplace_back(items[i], items[i + 1]);
    }
    return Value::map_of_pairs(std::move(pairs));
  }

  Value call(const Node& node) {
    const bool is_search = node.overloads.front()->name == "@in";
    const bool is_among_constants = is_search && node.operands[1].value.is(Type::kList);
    // cel-go does not evaluate what is sought in [], so it cannot fail.
    if (is_among_constants && node.operands[1].value.items().empty()) return Value::of(false);
    std::array<Value, kMostArguments> values;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      values[i] = evaluate(node.operands[i]);
      if (values[i].error()) return values[i];
    }
    // cel-go hashes what it seeks there, and panics on a version.
    if (is_search && values[0].is(Type::kVersion) &&
        (is_among_constants || values[1].is(Type::kMap))) {
      throw Abandoned{"`in` cannot seek a version among constants or keys"};
    }
    return dispatch(node.overloads, {.arguments = std::span(values).first(node.operands.size()),
                                     .meter = meter_,
                                     .pattern = node.pattern.get(),
                                     .result_type = node.type.own});
  }

  Value junction(const Node& node) {
    Junction terms(node.kind == Node::Kind::kOr);
    for (const Node& operand : node.operands) {
      if (terms.add(evaluate(operand))) break;
    }
    return terms.result();
  }

  Value conditional(const Node& node) {
    const Value condition = evaluate(node.operands[0]);
    if (!condition.is(Type::kBool)) return as_fault(condition);
    return evaluate(node.operands[condition.truth() ? 1 : 2]);
  }

  Value alternative(const Node& node) {
    Value first = evaluate(node.operands[0]);
    // cel-go passes on what is no optional.
    if (!first.is(Type::kOptional)) return first;
    if (first.content() == nullptr) return evaluate(node.operands[1]);
    return node.kind == Node::Kind::kOrValue ? *first.content() : first;
  }

  Value map_optional(const Node& node) {
    Value optional = evaluate(node.operands[0]);
    if (optional.error()) return optional;
    if (!optional.is(Type::kOptional)) return no_overload_for("hasValue", {&optional, 1});
    if (optional.content() == nullptr) return optional;
    Value result = evaluate_with(*optional.content(), node.operands[1]);
    if (result.error() || node.kind == Node::Kind::kOptFlatMap) return result;
    return Value::some(std::move(result));
  }

  Value comprehension(const Node& node) {
    Value range = evaluate(node.operands[0]);
    if (range.error()) return range;
    if (!range.is(Type::kList) && !range.is(Type::kMap)) {
      return Value::unsupported(
          fmt::format("a macro cannot range over a value of type {}", range.type_name()));
    }
    const std::size_t outer = scope_.size();
    scope_.resize(outer + node.declared);
    const bool is_quantifier = node.kind == Node::Kind::kAll || node.kind == Node::Kind::kExists;
    Value result = is_quantifier ? quantify(node, range) : collect(node, range);
    scope_.resize(outer);
    return result;
  }

  // Sets the macro's variables to an element of the range, if there is one at that index.
  bool move_to(std::size_t index, const Node& node, const Value& range) {
    const bool is_list = range.is(Type::kList);
    if (index == (is_list ? range.items().size() : range.pairs().size())) return false;
    if (node.declared == 1) {
      scope_.back() = is_list ? range.items()[index] : range.pairs()[index].first;
      return true;
    }
    scope_[scope_.size() - 2] =
        is_list ? Value::of(static_cast<std::int64_t>(index)) : range.pairs()[index].first;
    scope_.back() = is_list ? range.items()[index] : range.pairs()[index].second;
    return true;
  }

  Value quantify(const Node& node, const Value& range) {
    Junction terms(node.kind == Node::Kind::kExists);
    for (std::size_t i = 0; move_to(i, node, range); ++i) {
      if (terms.add(evaluate(node.operands[1]))) break;
    }
    return terms.result();
  }

  // cel-go goes on after an error. It reports the last of the predicate, or else the first of an
  // element.
  Value collect(const Node& node, const Value& range) {
    const bool is_count = node.kind == Node::Kind::kExistsOne;
    std::vector<Value> items;
    std::optional<Value> fault;
    for (std::size_t i = 0; move_to(i, node, range); ++i) {
      Value is_kept = evaluate(node.operands[1]);
      if (is_kept.is_unsupported()) return is_kept;
      if (!is_kept.is(Type::kBool)) fault = as_fault(is_kept);
      if (fault || !is_kept.truth()) continue;
      items.push_back(is_count ? Value() : evaluate(node.operands[2]));
      if (items.back().error()) fault = items.back();
    }
    if (fault) return *fault;
    return is_count ? Value::of(items.size() == 1) : Value::list(std::move(items));
  }

  std::vector<Value> scope_;
  Meter meter_;
};

}  // namespace

Value evaluate_tree(const Node& root, std::span<const Value> variables) {
  try {
    return Evaluator(variables).evaluate(root);
  } catch (const Abandoned& abandoned) {
    return Value::unsupported(abandoned.reason);
  }
}

}  // namespace berth::cel
