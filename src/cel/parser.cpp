#include "cel/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "cel/functions.h"
#include "cel/lexer.h"
#include "cel/limits.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

// These cannot name a field.
constexpr auto kKeywords = std::to_array<std::string_view>({"true", "false", "null", "in"});
// These may name a field, but not a variable.
constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let", "loop",
     "package", "namespace", "return", "var", "void", "while", "__result__"});

constexpr std::array kNamedTypes{Type::kNull,   Type::kBool, Type::kInt, Type::kUint, Type::kDouble,
                                 Type::kString, Type::kList, Type::kMap, Type::kType};

struct BinaryOperator {
  std::string_view symbol;
  std::string_view function;
  // The higher binds more tightly.
  int level;
};

constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"==", "_==_", 0},
    {"!=", "_!=_", 0},
    {"<", "_<_", 0},
    {"<=", "_<=_", 0},
    {">", "_>_", 0},
    {">=", "_>=_", 0},
    {"in", "@in", 0},
    {"+", "_+_", 1},
    {"-", "_-_", 1},
    {"*", "_*_", 2},
    {"/", "_/_", 2},
    {"%", "_%_", 2},
});

struct Macro {
  std::string_view name;
  Node::Kind kind;
  std::size_t fewest_variables;
  std::size_t most_variables;
};

constexpr auto kMacros = std::to_array<Macro>({
    {"all", Node::Kind::kAll, 1, 2},
    {"exists", Node::Kind::kExists, 1, 2},
    {"exists_one", Node::Kind::kExistsOne, 1, 2},
    {"existsOne", Node::Kind::kExistsOne, 2, 2},
    {"filter", Node::Kind::kTransform, 1, 1},
    {"map", Node::Kind::kTransform, 1, 1},
    {"transformList", Node::Kind::kTransform, 2, 2},
    {"optMap", Node::Kind::kOptMap, 1, 1},
    {"optFlatMap", Node::Kind::kOptFlatMap, 1, 1},
});

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

[[noreturn]] void refuse_depth(std::size_t offset) {
  throw CompileError{offset, fmt::format("the expression is nested more than {} deep", kMostDepth)};
}

void adopt(Node& parent, Node operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMostDepth) refuse_depth(parent.offset);
  parent.operands.push_back(std::move(operand));
}

template <typename... Operands>
Node make_node(Node::Kind kind, const Token& token, Operands... operands) {
  Node node{.kind = kind, .offset = token.offset};
  (adopt(node, std::move(operands)), ...);
  return node;
}

Node make_literal(const Token& token, Value value) {
  return {.offset = token.offset, .value = std::move(value)};
}

Node number_literal(const Token& token, bool is_negative) {
  const bool is_hex = token.text.starts_with("0x");
  const std::string text = (is_negative ? "-" : "") + token.text.substr(is_hex ? 2 : 0);
  const auto read = [&](auto number, auto... base) {
    if (std::from_chars(text.data(), text.data() + text.size(), number, base...).ec !=
        std::errc()) {
      throw CompileError{token.offset, fmt::format("the number {} is out of range", token.text)};
    }
    return make_literal(token, Value::of(number));
  };
  if (token.kind == Token::Kind::kDouble) return read(0.0);
  const int base = is_hex ? 16 : 10;
  return token.kind == Token::Kind::kInt ? read(std::int64_t{}, base) : read(std::uint64_t{}, base);
}

// A call that has yet to get its operands.
Node make_call(const Token& token, std::string_view function) {
  Node call = make_node(Node::Kind::kCall, token);
  call.overloads = overloads_named(function);
  if (call.overloads.empty()) {
    throw CompileError{token.offset, fmt::format("the function {} is not supported", function)};
  }
  return call;
}

// Descends by the grammar of CEL's language definition.
class Parser {
 public:
  Parser(std::string_view source, std::span<const std::string_view> variables)
      : tokens_(tokenize(source)), scope_(variables.begin(), variables.end()) {}

  Node whole() {
    Node root = expression();
    if (peek().kind != Token::Kind::kEnd) fail_for_want_of("an operator");
    return root;
  }

 private:
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[at_++]; }

  bool sees(std::string_view text, std::size_t ahead = 0) const {
    return peek(ahead).kind != Token::Kind::kString && peek(ahead).text == text;
  }
  bool sees_word(std::size_t ahead = 0) const {
    return peek(ahead).kind == Token::Kind::kWord && !is_among(kKeywords, peek(ahead).text);
  }
  bool sees_negative_number() const {
    return sees("-") && (peek(1).kind == Token::Kind::kInt || peek(1).kind == Token::Kind::kDouble);
  }

  bool accept(std::string_view text) {
    if (!sees(text)) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) fail_for_want_of(quoted_text(text));
  }

  [[noreturn]] void fail_for_want_of(std::string_view wanted) const {
    std::string found = quoted_text(peek().text);
    if (peek().kind == Token::Kind::kEnd) found = "the end";
    if (peek().kind == Token::Kind::kString) found = "a string";
    throw CompileError{peek().offset, fmt::format("expected {}, but found {}", wanted, found)};
  }

  Node expression() {
    if (++depth_ > kMostDepth) refuse_depth(peek().offset);
    Node node = disjunction();
    if (sees("?")) {
      node = make_node(Node::Kind::kConditional, take(), std::move(node));
      adopt(node, disjunction());
      expect(":");
      adopt(node, expression());
    }
    --depth_;
    return node;
  }

  Node disjunction() {
    Node node = conjunction();
    if (sees("||")) node = make_node(Node::Kind::kOr, peek(), std::move(node));
    while (accept("||")) adopt(node, conjunction());
    return node;
  }

  Node conjunction() {
    Node node = binary(0);
    if (sees("&&")) node = make_node(Node::Kind::kAnd, peek(), std::move(node));
    while (accept("&&")) adopt(node, binary(0));
    return node;
  }

  Node binary(int lowest_level) {
    Node left = unary();
    for (;;) {
      const auto found = std::ranges::find_if(
          kBinaryOperators, [&](const BinaryOperator& each) { return sees(each.symbol); });
      if (found == kBinaryOperators.end() || found->level < lowest_level) return left;
      Node call = make_call(take(), found->function);
      adopt(call, std::move(left));
      adopt(call, binary(found->level + 1));
      left = std::move(call);
    }
  }

  Node unary() {
    if (!(sees("!") || sees("-")) || sees_negative_number()) return member();
    const Token& sign = take();
    // cel-go drops these in pairs, without a look at the operand's type.
    bool is_odd = true;
    while (accept(sign.text)) is_odd = !is_odd;
    if (!is_odd) return member();
    Node call = make_call(sign, sign.text + "_");
    adopt(call, member());
    return call;
  }

  Node member() {
    Node node = primary();
    while (sees(".") || sees("[")) {
      const Token& opening = take();
      const bool is_optional = accept("?");
      const Node::Kind kind = is_optional ? Node::Kind::kOptionalSelect : Node::Kind::kSelect;
      if (opening.text == "[") {
        node = make_node(kind, opening, std::move(node), expression());
        expect("]");
        continue;
      }
      if (!sees_word()) fail_for_want_of("a name");
      const Token& name = take();
      if (!is_optional && accept("(")) {
        node = method(std::move(node), name);
      } else {
        node = make_node(kind, name, std::move(node), make_literal(name, Value::text(name.text)));
      }
    }
    return node;
  }

  Node primary() {
    if (sees_negative_number()) {
      take();
      return number_literal(take(), true);
    }
    const Token& token = peek();
    switch (token.kind) {
      case Token::Kind::kInt:
      case Token::Kind::kUint:
      case Token::Kind::kDouble: return number_literal(take(), false);
      case Token::Kind::kString: return make_literal(take(), Value::text(token.text));
      default: break;
    }
    if (accept("true") || accept("false")) {
      return make_literal(token, Value::of(token.text == "true"));
    }
    if (accept("null")) return make_literal(token, Value());
    if (accept("[")) return aggregate(make_node(Node::Kind::kList, token), "]");
    if (accept("{")) return aggregate(make_node(Node::Kind::kMap, token), "}");
    if (sees_word()) return named(take());
    if (!accept("(")) fail_for_want_of("a value");
    Node inner = expression();
    expect(")");
    return inner;
  }

  Node aggregate(Node node, std::string_view closing) {
    while (!sees(closing)) {
      if (sees("?")) throw CompileError{peek().offset, "an optional element is not supported"};
      adopt(node, expression());
      if (node.kind == Node::Kind::kMap) {
        expect(":");
        adopt(node, expression());
      }
      if (!accept(",")) break;
    }
    expect(closing);
    return node;
  }

  // A variable, a type, or a call without a receiver.
  Node named(const Token& name) {
    if (accept("(")) {
      return name.text == "has" ? has() : arguments(make_call(name, name.text), false);
    }
    const auto variable = std::find(scope_.rbegin(), scope_.rend(), name.text);
    const bool is_variable = variable != scope_.rend();
    if (sees(".") && sees_word(1) && sees("(", 2)) {
      const std::string function = name.text + "." + peek(1).text;
      if (function == "cel.bind" || !is_variable || !overloads_named(function).empty()) {
        at_ += 3;
        return function == "cel.bind" ? bind(name) : arguments(make_call(name, function), false);
      }
    }
    if (is_variable) return variable_at(name, scope_.rend() - variable - 1);
    for (const Type type : kNamedTypes) {
      if (name.text == name_of(type)) return make_literal(name, Value::of(type));
    }
    throw CompileError{name.offset, fmt::format("the name {} is not known", name.text)};
  }

  static Node variable_at(const Token& token, std::size_t slot) {
    return {.kind = Node::Kind::kVariable, .offset = token.offset, .slot = slot};
  }

  // From here on, each function starts after an opening parenthesis and takes the closing one.

  Node method(Node receiver, const Token& name) {
    if (const auto found = std::ranges::find(kMacros, name.text, &Macro::name);
        found != kMacros.end()) {
      return macro(*found, make_node(found->kind, name, std::move(receiver)));
    }
    if (name.text == "or" || name.text == "orValue") {
      const Node::Kind kind = name.text == "or" ? Node::Kind::kOptionalOr : Node::Kind::kOrValue;
      Node node = make_node(kind, name, std::move(receiver), expression());
      expect(")");
      return node;
    }
    Node call = make_call(name, name.text);
    adopt(call, std::move(receiver));
    return arguments(std::move(call), true);
  }

  Node arguments(Node call, bool has_receiver) {
    if (!sees(")")) adopt(call, expression());
    while (accept(",")) adopt(call, expression());
    expect(")");
    const std::string_view function = call.overloads.front()->name;
    std::erase_if(call.overloads, [&](const Overload* overload) {
      return overload->style == (has_receiver ? Style::kGlobal : Style::kMethod);
    });
    if (call.overloads.empty()) {
      throw CompileError{call.offset, fmt::format("{0} must be called as {1}{0}(...)", function,
                                                  has_receiver ? "" : "x.")};
    }
    return call;
  }

  Node has() {
    const std::size_t offset = peek().offset;
    Node node = expression();
    // The node of a field starts at its name, and that of an index at its bracket.
    if (node.kind != Node::Kind::kSelect || node.offset != node.operands[1].offset) {
      throw CompileError{offset, "has takes a field, as in has(a.b)"};
    }
    expect(")");
    node.kind = Node::Kind::kHas;
    return node;
  }

  std::string_view new_variable() {
    if (!sees_word() || is_among(kReservedWords, peek().text)) fail_for_want_of("a variable");
    const Token& name = take();
    expect(",");
    return name.text;
  }

  Node bind(const Token& token) {
    const std::string_view name = new_variable();
    Node node = make_node(Node::Kind::kBind, token, expression());
    node.declared = 1;
    expect(",");
    scope_.push_back(name);
    adopt(node, expression());
    scope_.pop_back();
    expect(")");
    return node;
  }

  Node macro(const Macro& form, Node node) {
    const Token& first = peek();
    while (node.declared < form.fewest_variables ||
           (node.declared < form.most_variables && sees(",", 1))) {
      if (node.declared > 0 && sees(scope_.back())) fail_for_want_of("another variable");
      scope_.push_back(new_variable());
      ++node.declared;
    }
    Node body = expression();
    if (form.name == "filter") {
      adopt(node, std::exchange(body, variable_at(first, scope_.size() - 1)));
    } else if (form.kind == Node::Kind::kTransform && accept(",")) {
      adopt(node, std::exchange(body, expression()));
    } else if (form.kind == Node::Kind::kTransform) {
      adopt(node, make_literal(first, Value::of(true)));
    }
    adopt(node, std::move(body));
    scope_.resize(scope_.size() - node.declared);
    expect(")");
    return node;
  }

  const std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::vector<std::string_view> scope_;
  int depth_ = 0;
};

}  // namespace

Node parse(std::string_view source, std::span<const std::string_view> variables) {
  return Parser(source, variables).whole();
}

}  // namespace berth::cel
