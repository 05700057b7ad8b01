#include "cel/checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cel/functions.h"
#include "cel/lexer.h"
#include "cel/limits.h"
#include "cel/pattern.h"

namespace berth::cel {
namespace {

using KnownType = std::optional<Type>;

KnownType common(KnownType a, KnownType b) { return a == b ? a : std::nullopt; }

bool is_literal(const Node& node) { return node.kind == Node::Kind::kLiteral; }

void require_type(const Node& node, TypeSet wanted, std::string_view description) {
  if (!node.type.own || wanted.has(*node.type.own)) return;
  throw CompileError{node.offset, fmt::format("expected {}, but found a value of type {}",
                                              description, name_of(*node.type.own))};
}

void require_alike(const Node& node, KnownType a, KnownType b, std::string_view what) {
  if (!a || !b || a == b || a == Type::kNull || b == Type::kNull) return;
  throw CompileError{node.offset, fmt::format("{} must be of one type, but are {} and {}", what,
                                              name_of(*a), name_of(*b))};
}

// The type of every `stride`th operand, which must not be mixed.
KnownType uniform_type(const Node& node, std::size_t first, std::size_t stride,
                       std::string_view what) {
  KnownType seen;
  bool is_certain = true;
  for (std::size_t i = first; i < node.operands.size(); i += stride) {
    const KnownType type = node.operands[i].type.own;
    require_alike(node.operands[i], seen, type, what);
    is_certain = is_certain && type && (!seen || seen == type);
    if (type) seen = type;
  }
  return is_certain ? seen : std::nullopt;
}

bool may_take(const Overload& overload, const std::vector<Node>& operands) {
  return std::ranges::equal(overload.parameters, operands, [](TypeSet types, const Node& operand) {
    return !operand.type.own || types.has(*operand.type.own);
  });
}

[[noreturn]] void refuse_overload(const Node& call) {
  std::vector<std::string> types;
  types.reserve(call.operands.size());
  for (const Node& operand : call.operands) {
    types.emplace_back(operand.type.own ? name_of(*operand.type.own) : "dyn");
  }
  throw CompileError{call.offset,
                     fmt::format("found no matching overload for '{}' applied to '({})'",
                                 call.overloads.front()->name, join(types, ", "))};
}

void fold_list(Node& list) {
  if (!std::ranges::all_of(list.operands, is_literal)) return;
  std::vector<Value> items;
  items.reserve(list.operands.size());
  for (const Node& operand : list.operands) items.push_back(operand.value);
  list.kind = Node::Kind::kLiteral;
  list.value = Value::list(std::move(items));
  list.operands.clear();
}

class Checker {
 public:
  explicit Checker(std::size_t variables) : scope_(variables) {}

  void visit(Node& node) {
    const bool is_format =
        node.kind == Node::Kind::kCall && node.overloads.front()->name == "format";
    formats_ += is_format ? 1 : 0;
    const std::size_t outer = scope_.size();
    for (Node& operand : node.operands) {
      visit(operand);
      if (node.declared > 0 && scope_.size() == outer) declare(node);
    }
    scope_.resize(outer);
    formats_ -= is_format ? 1 : 0;
    node.type = infer(node);
    if (node.kind == Node::Kind::kList) fold_list(node);
  }

 private:
  void declare(const Node& node) {
    const Node& source = node.operands[0];
    if (node.kind == Node::Kind::kBind) {
      scope_.push_back(source.type);
    } else if (node.kind == Node::Kind::kOptMap || node.kind == Node::Kind::kOptFlatMap) {
      require_type(source, Type::kOptional, "an optional");
      scope_.emplace_back();
    } else {
      require_type(source, TypeSet(Type::kList) | Type::kMap, "a list or a map");
      if (node.declared == 2) scope_.emplace_back();
      scope_.push_back({source.type.element});
    }
  }

  StaticType infer(Node& node) {
    using enum Node::Kind;
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case kLiteral: return {node.value.type()};
      case kVariable: return scope_[node.slot];
      case kSelect:
      case kOptionalSelect:
      case kHas: return infer_selection(node);
      case kList:
        if (formats_ > 0) return {Type::kList};
        return {Type::kList, uniform_type(node, 0, 1, "the elements of a list")};
      case kMap:
        uniform_type(node, 0, 2, "the keys of a map");
        uniform_type(node, 1, 2, "the values of a map");
        return {Type::kMap};
      case kCall: return infer_call(node);
      case kAnd:
      case kOr:
        for (const Node& operand : operands) require_type(operand, Type::kBool, "a bool");
        return {Type::kBool};
      case kConditional:
        require_type(operands[0], Type::kBool, "a bool");
        return {uniform_type(node, 1, 1, "the branches of ?:"),
                common(operands[1].type.element, operands[2].type.element)};
      case kOptionalOr: require_type(operands[1], Type::kOptional, "an optional"); [[fallthrough]];
      case kOrValue: require_type(operands[0], Type::kOptional, "an optional"); return {};
      case kBind: return operands[1].type;
      case kOptFlatMap: require_type(operands[1], Type::kOptional, "an optional"); return {};
      case kOptMap: return {Type::kOptional};
      case kAll:
      case kExists:
      case kExistsOne: require_type(operands[1], Type::kBool, "a bool"); return {Type::kBool};
      case kTransform: break;
    }
    require_type(operands[1], Type::kBool, "a bool");
    return {Type::kList, operands[2].type.own};
  }

  static StaticType infer_selection(const Node& node) {
    const Node& container = node.operands[0];
    require_type(container, TypeSet(Type::kList) | Type::kMap | Type::kOptional, "a list or a map");
    if (container.type.own == Type::kList) require_type(node.operands[1], Type::kInt, "an index");
    if (node.kind == Node::Kind::kHas) return {Type::kBool};
    return {node.kind == Node::Kind::kSelect ? container.type.element : Type::kOptional};
  }

  StaticType infer_call(Node& call) {
    std::optional<KnownType> result;
    for (const Overload* overload : call.overloads) {
      if (!may_take(*overload, call.operands)) continue;
      result = result ? common(*result, overload->result) : overload->result;
    }
    if (!result) refuse_overload(call);

    const std::string_view name = call.overloads.front()->name;
    const std::vector<Node>& operands = call.operands;
    if (name == "_==_" || name == "_!=_") uniform_type(call, 0, 1, "the sides of a comparison");
    if (name == "@in") {
      require_alike(call, operands[0].type.own, operands[1].type.element,
                    "a value and the elements it is sought among");
    }
    if (call.overloads.front()->takes_pattern && is_literal(operands[1])) compile_pattern(call);
    if (name == "sum" || name == "min" || name == "max") return {operands[0].type.element};
    if (name == "_+_") return {*result, common(operands[0].type.element, operands[1].type.element)};
    return {*result};
  }

  void compile_pattern(Node& call) {
    const Node& source = call.operands[1];
    if (++patterns_ > kMostPatterns) {
      throw CompileError{source.offset,
                         fmt::format("the expression has more than {} patterns", kMostPatterns)};
    }
    call.pattern = std::make_shared<Pattern>(source.value.str());
    if (call.pattern->fault().empty()) return;
    throw CompileError{source.offset,
                       fmt::format("the pattern cannot be used: {}", call.pattern->fault())};
  }

  std::vector<StaticType> scope_;
  // The calls of `format` around the node. Their lists may mix types.
  int formats_ = 0;
  std::size_t patterns_ = 0;
};

}  // namespace

void check(Node& root, std::size_t variables) { Checker(variables).visit(root); }

}  // namespace berth::cel
