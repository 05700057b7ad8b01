#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "cel/value.h"

namespace berth::cel {

struct Overload;
class Pattern;

// What the text of an expression tells about its type. nullopt means that it may be any.
struct StaticType {
  std::optional<Type> own;
  // Of a list's elements.
  std::optional<Type> element;
};

struct Node {
  // Each comment lists the operands.
  enum class Kind {
    kLiteral,
    kVariable,
    kSelect,          // container, key: a.b and a[b]
    kOptionalSelect,  // container, key: a.?b and a[?b]
    kHas,             // container, key
    kList,            // elements
    kMap,             // keys and values in turn
    kCall,            // the receiver if there is one, and arguments; also most operators
    kAnd,             // two or more
    kOr,              // two or more
    kConditional,     // condition, if true, if false
    kOptionalOr,      // optional, another optional
    kOrValue,         // optional, default
    // These declare variables, which all operands but the first can see.
    kBind,        // value, body
    kOptMap,      // optional, body
    kOptFlatMap,  // optional, body
    kAll,         // range, predicate
    kExists,      // range, predicate
    kExistsOne,   // range, predicate
    kTransform,   // range, predicate, element: filter, map and transformList
  };

  Kind kind = Kind::kLiteral;
  // In the text, for messages.
  std::size_t offset = 0;
  std::vector<Node> operands;
  int height = 1;
  StaticType type;

  // Of a literal.
  Value value;
  // Of a variable: its place among those in scope, from the outermost.
  std::size_t slot = 0;
  // How many variables the node declares.
  std::size_t declared = 0;
  // Of a call: those of its name, of which there is at least one, and a pattern that it spells out.
  std::vector<const Overload*> overloads;
  std::shared_ptr<const Pattern> pattern;
};

}  // namespace berth::cel
