#include "base/symbol.h"

#include "base/intern.h"
#include "base/text_hash.h"

namespace berth {

// Spelled out, rather than through intern(), so that a known text is found without copying it.
Symbol::Symbol(std::string_view text) {
  using Holder = interning::Holder<std::string>;
  if (text.empty()) return;
  text_ = Interned<std::string>(interning::find_or_add({
      .hash = TextHash()(text),
      .value = &text,
      .equals =
          [](const interning::Entry& entry, const void* other) {
            return typeid(entry) == typeid(Holder) &&
                   static_cast<const Holder&>(entry).value ==
                       *static_cast<const std::string_view*>(other);
          },
      .make = [](void* fresh) -> interning::Entry* {
        return new Holder(std::string(*static_cast<std::string_view*>(fresh)));
      },
  }));
}

}  // namespace berth
