#include "openstack/nova/json_query.h"
#include "target.h"

void try_input(std::string_view text) {
  using berth::nova::Datum;
  const berth::nova::Host host{
      .host = "a", .free_ram_mb = 2048, .stats = Datum(Datum::Mapping{{"load", Datum(0.5)}})};
  const berth::nova::JsonQuery query(text);
  query.describe(host);
  query.matches(host);
}
