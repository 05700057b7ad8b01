#pragma once

#include <any>
#include <functional>
#include <string>

#include "document/cutting.h"
#include "document/source.h"
#include "document/value.h"

namespace berth {

struct Piece {
  PieceKind kind;
  // Valid only during the visit.
  Value value;
  std::size_t line;
  // Its text, valid as long. But for the end of a list, each key is on the line that it has in the
  // file, counted from `line`.
  std::string_view json;
  // What the Preparer has made of it, if anything. The visitor may move from it.
  std::any* prepared = nullptr;
};

using PieceVisitor = std::function<void(const Piece&)>;
// Does part of the visitor's work on an item or a document, ahead of its visit. It runs on the
// thread that reads ahead, for some of the pieces and in their order. It must not throw.
using Preparer = std::function<std::any(Value)>;

// Reads any number of YAML or JSON documents, and gives a list's items one by one, so that memory
// does not follow the size of the input. A second thread reads ahead; `visit` runs on the caller's.
// Throws InputError, with the line where there is one, after visiting all that came before.
void read_items(Source& text, const PieceVisitor& visit, const Preparer& prepare = {});

// The same, with every document whole.
void read_documents(Source& text, const PieceVisitor& visit);

// Visits each document of a file, or of standard input for `-`. An InputError, the visitor's too,
// comes out with the file's name in front.
void read_file(const std::string& path, const std::function<void(Value)>& visit,
               TextKeys text_keys = nullptr);

}  // namespace berth
