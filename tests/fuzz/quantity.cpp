#include "ledger/quantity.h"

#include "target.h"

using berth::Quantity;

void try_input(std::string_view text) {
  const std::optional<Quantity> quantity = Quantity::parse(text);
  if (!quantity) return;
  require(Quantity::parse(quantity->str()) == quantity, "the canonical form reads back");
  const std::int64_t units = quantity->units();
  if (quantity->is_whole()) {
    require(Quantity::from_units(units) == quantity, "whole units are exact");
  }
  // No resource may be negative, so none such is ever stored.
  if (quantity->is_negative()) return;
  require(Quantity::from_millis(quantity->millis()) == quantity->rounded_to_millis(),
          "both ways to round agree");
}
