#include "cel/reads.h"

#include <algorithm>

#include "cel/functions.h"

namespace berth::cel {
namespace {

const std::string* constant_key(const Node& node) {
  const bool is_text = node.kind == Node::Kind::kLiteral && node.value.is(Type::kString);
  return is_text ? &node.value.str() : nullptr;
}

// A chain is a variable of the program, followed by constant keys. It is read where anything but a
// further key is applied to it.
class ReadFinder {
 public:
  explicit ReadFinder(std::span<const std::string_view> variables) {
    for (const std::string_view name : variables) scope_.push_back({Path{std::string(name)}});
  }

  void read(const Node& node) { note(follow(node)); }

  std::vector<Path> take_paths() { return std::move(paths_); }

 private:
  struct Variable {
    // nullopt if it stands for no chain. What its value came from has then been noted.
    std::optional<Path> chain;
    bool is_used = false;
  };

  void note(std::optional<Path> chain) {
    if (chain) paths_.push_back(std::move(*chain));
  }

  // The node's chain, if it is one. Otherwise notes all that the node reads.
  std::optional<Path> follow(const Node& node) {
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Node::Kind::kVariable: scope_[node.slot].is_used = true; return scope_[node.slot].chain;
      case Node::Kind::kSelect:
      case Node::Kind::kOptionalSelect: return descend(operands[0], operands[1]);
      case Node::Kind::kHas: note(descend(operands[0], operands[1])); return std::nullopt;
      case Node::Kind::kBind: read_binding(node); return std::nullopt;
      default: break;
    }
    if (node.kind == Node::Kind::kCall && node.overloads.front()->name == "@in") {
      note(descend(operands[1], operands[0]));
      return std::nullopt;
    }
    const std::size_t outer = scope_.size();
    for (const Node& operand : operands) {
      read(operand);
      scope_.resize(outer + node.declared);
    }
    scope_.resize(outer);
    return std::nullopt;
  }

  std::optional<Path> descend(const Node& container, const Node& key) {
    std::optional<Path> chain = follow(container);
    if (const std::string* name = constant_key(key); chain && name) {
      chain->push_back(*name);
      return chain;
    }
    note(std::move(chain));
    read(key);
    return std::nullopt;
  }

  void read_binding(const Node& node) {
    scope_.push_back({follow(node.operands[0])});
    read(node.operands[1]);
    if (!scope_.back().is_used) note(std::move(scope_.back().chain));
    scope_.pop_back();
  }

  std::vector<Variable> scope_;
  std::vector<Path> paths_;
};

}  // namespace

std::vector<Path> paths_read(const Node& root, std::span<const std::string_view> variables) {
  ReadFinder finder(variables);
  finder.read(root);
  std::vector<Path> all = finder.take_paths();
  std::ranges::sort(all);
  std::vector<Path> outermost;
  for (Path& path : all) {
    const bool is_covered =
        !outermost.empty() &&
        std::ranges::mismatch(outermost.back(), path).in1 == outermost.back().end();
    if (!is_covered) outermost.push_back(std::move(path));
  }
  return outermost;
}

}  // namespace berth::cel
