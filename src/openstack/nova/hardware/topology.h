#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "openstack/nova/properties.h"

// NUMA cells and PCI devices, as a host has them and as a server asks for them. The scheduler never
// hands on which CPU or device it meant, so all of them are counted and none is named.
namespace berth::nova {

inline constexpr std::int64_t kKbPerMb = 1024;

// The physical networks and the tunnel endpoint that are wired to a cell, or that a server uses.
struct Networks {
  std::set<std::string> physnets;
  bool tunneled = false;
};

struct Core {
  std::int64_t threads = 1;
  std::int64_t free = 1;  // Those that may be pinned, and are not.
};

struct PagePool {
  std::int64_t size_kb = 0;
  std::int64_t total = 0;
  std::int64_t free = 0;
};

struct NumaCell {
  std::int64_t id = 0;
  std::optional<std::int64_t> socket;

  std::int64_t shared_cpus = 0;
  std::int64_t shared_cpus_used = 0;
  std::int64_t dedicated_cpus = 0;
  std::int64_t dedicated_cpus_free = 0;
  // With the old `vcpu_pin_set`, the same CPUs serve as both.
  bool has_one_cpu_set = false;
  std::vector<Core> cores;

  std::int64_t memory_mb = 0;
  std::int64_t memory_mb_used = 0;
  std::vector<PagePool> pages;  // The smallest first.

  Networks networks;

  // The most that any core has.
  std::int64_t threads_per_core() const;
  std::int64_t memory_mb_free() const { return memory_mb - memory_mb_used; }
};

bool has_hyperthreads(const std::vector<NumaCell>& cells);

// A size in KiB, or one of these, under the numbers that Nova gives them.
enum class PageSize : std::int64_t { kUnstated = 0, kSmall = -1, kLarge = -2, kAny = -3 };

enum class CpuPolicy : std::uint8_t { kShared, kDedicated, kMixed };
enum class ThreadPolicy : std::uint8_t { kPrefer, kIsolate, kRequire };

struct GuestCell {
  // Its position, or the cell that it has on the host which it is leaving.
  std::int64_t id = 0;
  std::int64_t shared_cpus = 0;
  std::int64_t dedicated_cpus = 0;
  std::int64_t memory_mb = 0;
  PageSize page_size = PageSize::kUnstated;
  CpuPolicy cpu_policy = CpuPolicy::kShared;
  ThreadPolicy thread_policy = ThreadPolicy::kPrefer;
  // One more dedicated CPU, for the emulator's threads. Only a first cell has it.
  bool isolates_emulator = false;

  bool is_pinned() const { return cpu_policy != CpuPolicy::kShared; }
  std::int64_t cpus_to_pin() const { return dedicated_cpus + (isolates_emulator ? 1 : 0); }
};

// How far each cell may be overcommitted. nova-compute is told, and checks again.
struct NumaLimits {
  double cpu_allocation_ratio = 1;
  double ram_allocation_ratio = 1;
};

// Free devices that are alike.
struct PciPool {
  std::int64_t count = 0;
  std::optional<std::int64_t> numa_node;
  Properties tags;  // With `vendor_id`, `product_id` and `dev_type`.
};

// How near to the server's cells a device must be.
enum class PciAffinity : std::uint8_t { kLegacy, kRequired, kSocket, kPreferred };

struct PciRequest {
  std::string alias;  // Empty for a port.
  std::int64_t count = 1;
  std::vector<Properties> specs;  // A device must have all the tags of one.
  PciAffinity affinity = PciAffinity::kLegacy;
};

// These take Nova's words, and throw InputError, with the key, for any other. Empty is the default.
CpuPolicy cpu_policy_named(std::string_view key, std::string_view word);
ThreadPolicy thread_policy_named(std::string_view key, std::string_view word);
PciAffinity pci_affinity_named(std::string_view key, std::string_view word);

// As in "0-7,^3". Throws InputError, with the key.
std::set<std::int64_t> parse_cpu_set(std::string_view key, std::string_view text);

}  // namespace berth::nova
