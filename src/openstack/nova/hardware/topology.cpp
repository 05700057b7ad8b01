#include "openstack/nova/hardware/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

// The words are in the order of the enumeration.
template <typename Choice>
Choice choice_named(std::string_view key, std::string_view word,
                    std::initializer_list<std::string_view> words) {
  if (word.empty()) return {};
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    const std::vector<std::string> known(words.begin(), words.end());
    refuse_property(key, word, "one of " + join(known, ", "));
  }
  return static_cast<Choice>(found - words.begin());
}

}  // namespace

std::int64_t NumaCell::threads_per_core() const {
  std::int64_t most = 1;
  for (const Core& core : cores) most = std::max(most, core.threads);
  return most;
}

bool has_hyperthreads(const std::vector<NumaCell>& cells) {
  return std::ranges::any_of(cells, [](const auto& cell) { return cell.threads_per_core() > 1; });
}

CpuPolicy cpu_policy_named(std::string_view key, std::string_view word) {
  return choice_named<CpuPolicy>(key, word, {"shared", "dedicated", "mixed"});
}

ThreadPolicy thread_policy_named(std::string_view key, std::string_view word) {
  return choice_named<ThreadPolicy>(key, word, {"prefer", "isolate", "require"});
}

PciAffinity pci_affinity_named(std::string_view key, std::string_view word) {
  return choice_named<PciAffinity>(key, word, {"legacy", "required", "socket", "preferred"});
}

std::set<std::int64_t> parse_cpu_set(std::string_view key, std::string_view text) {
  constexpr std::int64_t kMostCpus = 8192;  // Linux's own limit.
  std::vector<bool> included(kMostCpus);
  std::vector<bool> excluded(kMostCpus);
  std::int64_t highest = -1;
  for (std::string_view part : openstack::comma_separated(text)) {
    if (part.empty()) continue;
    std::vector<bool>& marks = part.starts_with('^') ? excluded : included;
    if (part.starts_with('^')) part.remove_prefix(1);
    const std::vector<std::string_view> ends = split(part, "-");
    const std::int64_t first = parse_integer(trim(ends.front())).value_or(-1);
    const std::int64_t last = parse_integer(trim(ends.back())).value_or(-1);
    if (ends.size() > 2 || first < 0 || last < first || last >= kMostCpus) {
      refuse_property(key, text, fmt::format("CPUs below {}, as in 0-7,^3", kMostCpus));
    }
    std::fill(marks.begin() + first, marks.begin() + last + 1, true);
    highest = std::max(highest, last);
  }
  std::set<std::int64_t> cpus;
  for (std::int64_t cpu = 0; cpu <= highest; ++cpu) {
    if (included[cpu] && !excluded[cpu]) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace berth::nova
