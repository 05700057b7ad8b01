#include "kube/model/labels.h"
#include "target.h"

using berth::InputError;
using berth::Symbol;
using berth::kube::Labels;
using berth::kube::Selector;

void try_input(std::string_view text) {
  const Selector selector = Selector::parse(text);
  Labels labels;
  labels.set(Symbol("a"), Symbol("1"));
  try {
    const Selector again = Selector::parse(selector.str());
    require(again.str() == selector.str(), "the written form reads back");
    require(again.matches(labels) == selector.matches(labels), "it then selects the same");
  } catch (const InputError&) {
    require(false, "the written form is accepted");
  }
}
