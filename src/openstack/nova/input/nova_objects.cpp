#include "openstack/nova/input/nova_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "openstack/nova/filter.h"
#include "openstack/nova/input/record.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

using CpuIds = std::set<std::int64_t>;

// A person's mapping is checked for misspelt keys. Nova's may have fields of a later release.
Value fields_of(Value object, Record::Names known) {
  if (!object.has("nova_object.data")) Record(object).allow_only(known);
  return object_data(object);
}

template <typename Read>
auto from_column(Value column, Read read) {
  if (!column.is(Value::Type::kString)) return read(column);
  if (column.string().empty()) return read(Value());
  JsonParser parser;
  try {
    return read(parser.parse(column.string()));
  } catch (const InputError& error) {
    column.fail(error.what());
  }
}

std::int64_t amount_of(Value number) {
  const std::int64_t amount = count_of(number);
  if (amount < 0) number.fail("expected 0 or more");
  return amount;
}

std::optional<std::int64_t> optional_count(Value number) {
  return number ? std::optional(count_of(number)) : std::nullopt;
}

// A list, or text such as "0-3,^2".
CpuIds cpu_ids(Value cpus) {
  if (cpus && !cpus.is(Value::Type::kArray)) {
    return at_place(cpus, [&] { return parse_cpu_set("CPUs", text_of(cpus)); });
  }
  CpuIds ids;
  for (const Value id : cpus.items()) ids.insert(amount_of(id));
  return ids;
}

void read_cpus(Value fields, NumaCell& cell) {
  const CpuIds shared = cpu_ids(fields["cpuset"]);
  CpuIds free = cpu_ids(fields["pcpuset"]);
  cell.shared_cpus = std::ssize(shared);
  cell.shared_cpus_used = count_of(fields["cpu_usage"]);
  cell.dedicated_cpus = std::ssize(free);
  cell.has_one_cpu_set = shared == free;
  for (const std::int64_t id : cpu_ids(fields["pinned_cpus"])) free.erase(id);
  cell.dedicated_cpus_free = std::ssize(free);
  for (const Value siblings : fields["siblings"].items()) {
    const CpuIds threads = cpu_ids(siblings);
    Core& core = cell.cores.emplace_back(Core{std::ssize(threads), 0});
    for (const std::int64_t id : threads) core.free += static_cast<std::int64_t>(free.erase(id));
  }
  if (cell.cores.empty()) cell.cores.resize(free.size());
}

NumaCell read_host_cell(Value object) {
  const Value fields =
      fields_of(object, {"id", "socket", "cpuset", "pcpuset", "cpu_usage", "pinned_cpus",
                         "siblings", "memory", "memory_usage", "mempages", "network_metadata"});
  NumaCell cell{.id = amount_of(fields.require("id")),
                .socket = optional_count(fields["socket"]),
                .memory_mb = amount_of(fields.require("memory")),
                .memory_mb_used = count_of(fields["memory_usage"]),
                .networks = read_networks(fields["network_metadata"]).value_or(Networks())};
  read_cpus(fields, cell);
  for (const Value pool : fields["mempages"].items()) {
    const Value pages = fields_of(pool, {"size_kb", "total", "used", "reserved"});
    const std::int64_t size = amount_of(pages.require("size_kb"));
    if (size == 0) pages["size_kb"].fail("expected more than 0");
    const std::int64_t total = amount_of(pages["total"]);
    cell.pages.push_back(
        {size, total, total - count_of(pages["used"]) - count_of(pages["reserved"])});
  }
  std::ranges::sort(cell.pages, {}, &PagePool::size_kb);
  return cell;
}

// Bare, a pool may have its tags beside its count, as Nova logs it.
PciPool read_pci_pool(Value object) {
  const Value fields = object_data(object);
  PciPool pool{amount_of(fields.require("count")), optional_count(fields["numa_node"]),
               properties_of(fields)};
  for (const char* key : {"count", "numa_node", "tags"}) pool.tags.erase(key);
  pool.tags.merge(properties_of(fields["tags"]));
  return pool;
}

std::vector<GuestCell> read_guest_cells(Value topology) {
  std::vector<GuestCell> cells;
  for (const Value object : topology["cells"].items()) {
    const Value fields = object_data(object);
    GuestCell cell{.id = count_of(fields["id"]),
                   .shared_cpus = std::ssize(cpu_ids(fields["cpuset"])),
                   .dedicated_cpus = std::ssize(cpu_ids(fields["pcpuset"])),
                   .memory_mb = amount_of(fields["memory"]),
                   .page_size = PageSize{count_of(fields["pagesize"])},
                   .cpu_policy = cpu_policy_named("cpu_policy", fields["cpu_policy"].string()),
                   .thread_policy = thread_policy_named("cpu_thread_policy",
                                                        fields["cpu_thread_policy"].string()),
                   .isolates_emulator =
                       cells.empty() && topology["emulator_threads_policy"].string() == "isolate"};
    // Servers from before Nova 22 have their dedicated CPUs under `cpuset`.
    if (cell.cpu_policy == CpuPolicy::kDedicated && cell.shared_cpus > 0) {
      cell.dedicated_cpus = std::exchange(cell.shared_cpus, 0);
    }
    cells.push_back(cell);
  }
  return cells;
}

PciRequest read_pci_request(Value fields) {
  PciRequest request{.alias = text_of(fields["alias_name"]),
                     .count = amount_of(fields["count"]),
                     .affinity = pci_affinity_named("numa_policy", fields["numa_policy"].string())};
  for (const Value written : fields["spec"].items()) {
    Properties& spec = request.specs.emplace_back(properties_of(written));
    // These are for Placement.
    for (const char* key : {"resource_class", "traits", "rp_uuids"}) spec.erase(key);
  }
  return request;
}

void read_image_meta(Value image, Request& request) {
  request.image_id = text_of(image["id"]);
  request.image_disk_format = text_of(image["disk_format"]);
  for (const auto& [name, value] : object_data(image["properties"]).members()) {
    if (name == "traits_required") {
      for (const std::string& trait : texts_of(value)) request.image["trait:" + trait] = "required";
    } else if (!value.is(Value::Type::kArray)) {
      request.image[std::string(name)] = value ? Datum::from(value).str() : "";
    }
  }
}

// Each is a list of texts. Nova finds no fault with one that no filter reads.
void read_spec_hints(Value hints, const Config& config, Request& request) {
  const auto first = [&](std::string_view name) {
    const std::vector<std::string> values = texts_of(hints[name]);
    return values.empty() ? std::string() : values.front();
  };
  request.same_host = texts_of(hints["same_host"]);
  request.different_host = texts_of(hints["different_host"]);
  request.rebuild = first("_nova_check_type") == "rebuild";
  if (const std::string query = first("query"); !query.empty() && is_enabled(json, config)) {
    request.query.emplace(query);
  }
  if (is_enabled(simple_cidr_affinity, config)) {
    request.set_near(first("build_near_host_ip"), first("cidr"));
  }
}

placement::Condition<Symbol> read_trait_condition(Value required, Value forbidden) {
  placement::Condition<Symbol> traits{.forbidden = placement::read_names(forbidden)};
  for (const Symbol& name : placement::read_names(required)) traits.required.push_back({name});
  return traits;
}

// Each choice is a list, or one text with commas.
placement::Condition<openstack::Uuid> read_aggregate_condition(Value fields) {
  placement::Condition<openstack::Uuid> aggregates{
      .forbidden = placement::read_uuids(fields["forbidden_aggregates"])};
  for (const Value choice : fields["aggregates"].items()) {
    std::set<openstack::Uuid>& any = aggregates.required.emplace_back();
    for (const std::string& uuid : texts_of(choice)) any.insert(placement::read_uuid(uuid, choice));
  }
  return aggregates;
}

placement::Query read_further_groups(Value spec) {
  const Value level = object_data(spec["request_level_params"]);
  placement::Query query{.root_traits =
                             read_trait_condition(level["root_required"], level["root_forbidden"])};
  for (const Value subtree : level["same_subtree"].items()) {
    const std::vector<std::string> suffixes = texts_of(subtree);
    query.same_subtree.emplace_back(suffixes.begin(), suffixes.end());
  }
  for (const Value object : spec["requested_resources"].items()) {
    const Value fields = object_data(object);
    placement::Group& group = query.groups.emplace_back(placement::Group{
        text_of(fields.require("requester_id")), placement::read_resources(fields["resources"]),
        read_trait_condition(fields["required_traits"], fields["forbidden_traits"]),
        read_aggregate_condition(fields)});
    if (fields["in_tree"]) group.in_tree = placement::read_uuid(fields["in_tree"]);
  }
  return query;
}

}  // namespace

Value object_data(Value object) {
  return object.has("nova_object.data") ? object["nova_object.data"] : object;
}

std::vector<NumaCell> read_numa_cells(Value topology) {
  return from_column(topology, [](Value object) {
    std::vector<NumaCell> cells;
    for (const Value written : fields_of(object, {"cells"})["cells"].items()) {
      NumaCell cell = read_host_cell(written);
      if (std::ranges::count(cells, cell.id, &NumaCell::id) > 0) {
        written.fail(fmt::format("there is a cell {} already", cell.id));
      }
      cells.push_back(std::move(cell));
    }
    return cells;
  });
}

std::vector<PciPool> read_pci_pools(Value stats) {
  return from_column(stats, [](Value object) {
    const Value list =
        object.is(Value::Type::kObject) ? object_data(object).require("objects") : object;
    std::vector<PciPool> pools;
    for (const Value pool : list.items()) pools.push_back(read_pci_pool(pool));
    // The plainest go first, which keeps the others for those who ask for their tags.
    std::ranges::stable_sort(pools, {}, [](const PciPool& pool) { return pool.tags.size(); });
    return pools;
  });
}

std::map<std::string, std::int64_t, std::less<>> read_metrics(Value metrics) {
  return from_column(metrics, [](Value list) {
    std::map<std::string, std::int64_t, std::less<>> values;
    if (list.is(Value::Type::kObject)) {
      for (const auto& [name, value] : list.members()) values[std::string(name)] = count_of(value);
      return values;
    }
    // The database has a percentage as a fraction, and Nova drops what is left below 1.
    for (const Value metric : list.items()) {
      const std::string name = text_of(metric.require("name"));
      const double value = metric["value"].real() * (name.ends_with(".percent") ? 100 : 1);
      values[name] = static_cast<std::int64_t>(std::clamp(value, -0x1p62, 0x1p62));
    }
    return values;
  });
}

std::optional<Networks> read_networks(Value metadata) {
  if (!metadata) return std::nullopt;
  const Value fields = fields_of(metadata, {"physnets", "tunneled"});
  const std::vector<std::string> names = texts_of(fields["physnets"]);
  return Networks{{names.begin(), names.end()}, fields["tunneled"].boolean()};
}

void read_spec_details(Value spec, const Config& config, Request& request) {
  const Value fields = object_data(spec);
  read_image_meta(object_data(fields["image"]), request);
  const Value topology = fields["numa_topology"];
  request.numa_cells = at_place(topology, [&] { return read_guest_cells(object_data(topology)); });
  for (const Value one : object_data(fields["pci_requests"])["requests"].items()) {
    request.pci_requests.push_back(
        at_place(one, [&] { return read_pci_request(object_data(one)); }));
  }
  request.networks = read_networks(fields["network_metadata"]);
  const Value hints = fields["scheduler_hints"];
  at_place(hints, [&] { read_spec_hints(hints, config, request); });
  request.besides = read_further_groups(fields);

  const Value destination = object_data(fields["requested_destination"]);
  request.aggregates = read_aggregate_condition(destination);
  if (destination["allow_cross_cell_move"].boolean()) {
    request.home_cell = text_of(object_data(destination["cell"])["uuid"]);
  }
}

}  // namespace berth::nova
