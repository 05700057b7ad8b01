#include "openstack/nova/hardware/guest.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/remarks.h"

namespace berth::nova {
namespace {

using Cpus = std::set<std::int64_t>;

constexpr std::int64_t kMostGuestCells = 128;

void refuse_if(bool wrong, std::string_view cause) {
  if (wrong) throw InputError(std::string(cause));
}

std::int64_t positive(std::string_view key, std::string_view text, std::int64_t most = INT32_MAX) {
  const std::int64_t number = parse_integer(trim(text)).value_or(0);
  if (number < 1 || number > most) refuse_property(key, text, fmt::format("1 to {}", most));
  return number;
}

// The values of `resources:VCPU`, `resources1:VCPU` and so on.
std::vector<std::string_view> in_any_group(const Flavor& flavor, std::string_view kind,
                                           std::string_view name) {
  std::vector<std::string_view> values;
  for (const auto& [key, value] : flavor.extra_specs) {
    if (!key.starts_with(kind)) continue;
    const std::size_t colon = key.find_first_not_of("0123456789", kind.size());
    if (colon != key.npos && key[colon] == ':' && key.substr(colon + 1) == name) {
      values.emplace_back(value);
    }
  }
  return values;
}

std::int64_t amount_named(const Flavor& flavor, std::string_view name) {
  std::int64_t sum = 0;
  for (const std::string_view text : in_any_group(flavor, "resources", name)) {
    sum += std::clamp<std::int64_t>(parse_integer(trim(text)).value_or(0), 0, INT32_MAX);
  }
  return sum;
}

// A mask that begins with `^` is taken from all the CPUs.
Cpus masked(std::string_view key, std::string_view mask, const Flavor& flavor) {
  const bool from_all = mask.empty() || trim(mask).starts_with('^');
  Cpus cpus = parse_cpu_set(
      key, from_all ? fmt::format("0-{},{}", flavor.vcpus - 1, mask) : std::string(mask));
  if (cpus.empty() || *cpus.rbegin() >= flavor.vcpus) {
    refuse_property(key, mask, fmt::format("some of the flavor's {} CPUs", flavor.vcpus));
  }
  return cpus;
}

// An image may ask for as much pinning as its flavor does, or less. The flavor's wins.
void read_cpu_policy(const Request& request, CpuPlan& plan) {
  const Wish wish = request.wish("hw:cpu_policy");
  const CpuPolicy of_image = cpu_policy_named("hw_cpu_policy", wish.image);
  plan.policy = cpu_policy_named(wish.key, wish.either());
  if (plan.policy != CpuPolicy::kDedicated && of_image != CpuPolicy::kShared) wish.agreed();

  const std::int64_t shared = amount_named(request.flavor, "VCPU");
  const std::int64_t dedicated = amount_named(request.flavor, "PCPU");
  plan.names_cpu_class = shared > 0 || dedicated > 0;
  refuse_if(plan.names_cpu_class && !wish.either().empty(),
            "hw:cpu_policy cannot go with resources:VCPU or resources:PCPU");
  refuse_if(shared > 0 && dedicated > 0, "resources:VCPU cannot go with resources:PCPU");
  if (dedicated == 0) return;
  plan.policy = CpuPolicy::kDedicated;
  const std::int64_t needed = request.flavor.vcpus + (plan.isolates_emulator ? 1 : 0);
  if (dedicated != needed) {
    refuse_property("resources:PCPU", std::to_string(dedicated),
                    fmt::format("{}, one for each CPU that the flavor pins", needed));
  }
}

void read_thread_policy(const Request& request, CpuPlan& plan) {
  const Wish wish = request.wish("hw:cpu_thread_policy");
  thread_policy_named("hw_cpu_thread_policy", wish.image);
  plan.thread_policy =
      thread_policy_named(wish.key, wish.flavor == "prefer" ? wish.flavor : wish.agreed());

  const auto traits = in_any_group(request.flavor, "trait", "HW_CPU_HYPERTHREADING");
  const bool image_requires = request.image_property("trait:HW_CPU_HYPERTHREADING") == "required";
  plan.names_hyperthreading = !traits.empty() || image_requires;
  if (plan.names_hyperthreading) {
    refuse_if(!wish.either().empty(),
              "hw:cpu_thread_policy cannot go with trait:HW_CPU_HYPERTHREADING");
    const bool forbids = !traits.empty() && traits.front() == "forbidden";
    plan.thread_policy = forbids ? ThreadPolicy::kIsolate : ThreadPolicy::kRequire;
  }
  refuse_if(
      plan.policy == CpuPolicy::kShared && (plan.names_hyperthreading || !wish.either().empty()),
      "hw:cpu_thread_policy and trait:HW_CPU_HYPERTHREADING need pinned CPUs");
}

// A mixed server's dedicated CPUs are those of one mask or of the other.
void read_masks(const Request& request, CpuPlan& plan) {
  const Flavor& flavor = request.flavor;
  const bool is_realtime = means_true(request.extra_spec("hw:cpu_realtime"));
  const std::string_view mask = request.extra_spec("hw:cpu_dedicated_mask");
  if (is_realtime) {
    refuse_if(plan.policy == CpuPolicy::kShared, "hw:cpu_realtime needs pinned CPUs");
    const Wish wish = request.wish("hw:cpu_realtime_mask");
    plan.dedicated = masked(wish.key, wish.image.empty() ? wish.flavor : wish.image, flavor);
    refuse_if(std::ssize(plan.dedicated) == flavor.vcpus &&
                  request.extra_spec("hw:emulator_threads_policy").empty(),
              "hw:cpu_realtime needs hw:emulator_threads_policy, or a mask that leaves out a CPU");
  }
  if (plan.policy != CpuPolicy::kMixed) {
    refuse_if(!mask.empty(), "hw:cpu_dedicated_mask needs hw:cpu_policy=mixed");
    return;
  }
  refuse_if(is_realtime != mask.empty(),
            "hw:cpu_policy=mixed needs either hw:cpu_dedicated_mask or hw:cpu_realtime");
  if (is_realtime) return;
  plan.dedicated = masked("hw:cpu_dedicated_mask", mask, flavor);
  refuse_if(std::ssize(plan.dedicated) == flavor.vcpus,
            "hw:cpu_dedicated_mask must leave a shared CPU");
}

PageSize parse_page_size(std::string_view key, std::string_view text) {
  if (text == "small") return PageSize::kSmall;
  if (text == "large") return PageSize::kLarge;
  if (text == "any") return PageSize::kAny;
  const std::map<std::string_view, std::int64_t> kb_per_unit{
      {"", 1},          {"KB", 1},       {"KiB", 1},      {"MB", 1 << 10},
      {"MiB", 1 << 10}, {"GB", 1 << 20}, {"GiB", 1 << 20}};
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto unit = kb_per_unit.find(text.substr(digits.size()));
  const std::int64_t number = parse_integer(digits).value_or(-1);
  if (number < 0 || number > INT32_MAX || unit == kb_per_unit.end()) {
    refuse_property(key, text, "small, large, any, or a size such as 2048, 2MB or 1GB");
  }
  return PageSize{number * unit->second};
}

PageSize page_size_of(const Request& request) {
  const Wish wish = request.wish("hw:mem_page_size");
  if (!wish.image.empty()) {
    refuse_if(wish.flavor != "large" && wish.flavor != "any",
              "the image's hw_mem_page_size needs a flavor with hw:mem_page_size=large or any");
    return parse_page_size("hw_mem_page_size", wish.image);
  }
  if (!wish.flavor.empty()) return parse_page_size(wish.key, wish.flavor);
  refuse_if(request.wish("hw:locked_memory").is_on(), "hw:locked_memory needs hw:mem_page_size");
  return PageSize::kUnstated;
}

// The values of `hw:numa_cpus.0`, `.1` and so on, which come from the flavor or from the image.
std::vector<std::string_view> for_each_cell(const Request& request, std::string_view name) {
  std::vector<std::string_view> values;
  const bool from_flavor = !request.extra_spec(fmt::format("{}.0", name)).empty();
  while (std::ssize(values) < kMostGuestCells) {
    const Wish wish = request.wish(fmt::format("{}.{}", name, values.size()));
    if (values.empty() && from_flavor && !wish.image.empty()) {
      throw InputError(fmt::format("the flavor sets {}, so the image may not", name));
    }
    const std::string_view value = from_flavor ? wish.flavor : wish.image;
    if (value.empty()) break;
    values.push_back(value);
  }
  return values;
}

// One cell's part of the flavor.
struct Slice {
  std::int64_t cpus = 0;
  std::int64_t dedicated = 0;  // Those of them that the mask names.
  std::int64_t memory_mb = 0;
};

std::vector<Slice> even_slices(const Flavor& flavor, std::int64_t count, const Cpus& dedicated) {
  if (flavor.vcpus % count != 0 || flavor.memory_mb % count != 0) {
    throw InputError(
        fmt::format("hw:numa_nodes={0}: {1} and {2} MB do not divide among {0} cells. Set "
                    "hw:numa_cpus.N and hw:numa_mem.N",
                    count, counted(flavor.vcpus, "CPU"), flavor.memory_mb));
  }
  std::vector<Slice> slices(count, {flavor.vcpus / count, 0, flavor.memory_mb / count});
  for (const std::int64_t cpu : dedicated) ++slices[cpu / slices.front().cpus].dedicated;
  return slices;
}

std::vector<Slice> slices_of(const Request& request, std::int64_t count, const Cpus& dedicated) {
  const Flavor& flavor = request.flavor;
  const std::vector<std::string_view> cpus = for_each_cell(request, "hw:numa_cpus");
  const std::vector<std::string_view> memory = for_each_cell(request, "hw:numa_mem");
  if (cpus.empty() && memory.empty()) return even_slices(flavor, count, dedicated);
  refuse_if(std::ssize(cpus) != count || std::ssize(memory) != count,
            "hw:numa_cpus.N and hw:numa_mem.N must be set for each of hw:numa_nodes");
  std::vector<Slice> slices;
  Cpus seen;
  std::int64_t total_mb = 0;
  for (std::int64_t cell = 0; cell < count; ++cell) {
    const std::string key = fmt::format("hw:numa_cpus.{}", cell);
    Slice& slice = slices.emplace_back();
    for (const std::int64_t cpu : parse_cpu_set(key, cpus[cell])) {
      if (cpu >= flavor.vcpus || !seen.insert(cpu).second) {
        refuse_property(key, cpus[cell], "CPUs of the flavor that no other cell has");
      }
      ++slice.cpus;
      slice.dedicated += dedicated.contains(cpu) ? 1 : 0;
    }
    slice.memory_mb = positive(fmt::format("hw:numa_mem.{}", cell), memory[cell]);
    total_mb += slice.memory_mb;
  }
  refuse_if(std::ssize(seen) != flavor.vcpus, "hw:numa_cpus.N must give every CPU a cell");
  refuse_if(total_mb != flavor.memory_mb, "hw:numa_mem.N must add up to the flavor's memory");
  return slices;
}

}  // namespace

CpuPlan cpu_plan(const Request& request) {
  const std::string_view emulator = request.extra_spec("hw:emulator_threads_policy");
  if (!emulator.empty() && emulator != "share" && emulator != "isolate") {
    refuse_property("hw:emulator_threads_policy", emulator, "share or isolate");
  }
  CpuPlan plan{.isolates_emulator = emulator == "isolate"};
  read_cpu_policy(request, plan);
  read_thread_policy(request, plan);
  read_masks(request, plan);
  refuse_if(plan.isolates_emulator && plan.policy == CpuPolicy::kShared,
            "hw:emulator_threads_policy=isolate needs pinned CPUs");
  if (plan.policy != CpuPolicy::kMixed) plan.dedicated.clear();
  return plan;
}

std::vector<GuestCell> guest_cells(const Request& request) {
  const CpuPlan plan = cpu_plan(request);
  const PageSize page_size = page_size_of(request);
  const Wish nodes = request.wish("hw:numa_nodes");
  refuse_if(!nodes.flavor.empty() && !nodes.image.empty(),
            "the flavor sets hw:numa_nodes, so the image may not");
  if (nodes.either().empty() && page_size == PageSize::kUnstated &&
      plan.policy == CpuPolicy::kShared && trim(request.extra_spec("hw:pmem")).empty()) {
    return {};
  }
  const std::int64_t count =
      nodes.either().empty() ? 1 : positive(nodes.key, nodes.either(), kMostGuestCells);
  std::vector<GuestCell> cells;
  for (const Slice& slice : slices_of(request, count, plan.dedicated)) {
    const std::int64_t pinned = plan.policy == CpuPolicy::kDedicated ? slice.cpus : slice.dedicated;
    cells.push_back({.id = std::ssize(cells),
                     .shared_cpus = slice.cpus - pinned,
                     .dedicated_cpus = pinned,
                     .memory_mb = slice.memory_mb,
                     .page_size = page_size,
                     .cpu_policy = plan.policy,
                     .thread_policy = plan.thread_policy,
                     .isolates_emulator = plan.isolates_emulator && cells.empty()});
  }
  return cells;
}

std::vector<PciRequest> alias_requests(const Request& request, const Config& config) {
  constexpr std::string_view kKey = "pci_passthrough:alias";
  const Wish policy = request.wish("hw:pci_numa_affinity_policy");
  const PciAffinity affinity = pci_affinity_named(policy.key, policy.agreed());
  const std::string_view written = request.extra_spec(kKey);
  std::vector<PciRequest> requests;
  if (written.empty()) return requests;
  for (const std::string_view item : openstack::comma_separated(written)) {
    const std::vector<std::string_view> parts = split(item, ":");
    const std::int64_t count = parse_integer(trim(parts.back())).value_or(-1);
    if (parts.size() != 2 || count < 0) refuse_property(kKey, written, "NAME:COUNT, NAME:COUNT");
    const auto alias = std::ranges::find(config.pci_aliases, trim(parts[0]), &PciRequest::alias);
    if (alias == config.pci_aliases.end()) {
      std::set<std::string> known;
      for (const PciRequest& one : config.pci_aliases) known.insert(one.alias);
      refuse_property(kKey, written, "an alias of [pci] in nova.conf, which has " + listed(known));
    }
    PciRequest& asked = requests.emplace_back(*alias);
    asked.count = count;
    if (!policy.either().empty()) asked.affinity = affinity;
  }
  return requests;
}

}  // namespace berth::nova
