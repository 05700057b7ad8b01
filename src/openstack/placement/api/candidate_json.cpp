#include "openstack/placement/api/candidate_json.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace berth::placement {
namespace {

// Writing the answer is most of the cost of a query, so it goes straight into one buffer. Nothing
// needs escaping: UUIDs, suffixes and the names that the cloud knows are letters, digits, _ and -.
class Text {
 public:
  explicit Text(std::size_t expected) : buffer_(expected, '\0') {}

  // Inlined, so that the length of a literal is a constant.
  template <typename... Pieces>
  [[gnu::always_inline]] void add(const Pieces&... pieces) {
    const std::size_t needed = size_ + (longest(pieces) + ...);
    if (needed > buffer_.size()) buffer_.resize(needed + needed / 2);
    char* end = buffer_.data() + size_;
    ((end = put(end, pieces)), ...);
    size_ = end - buffer_.data();
  }
  // Ends a list whose entries each ended with a comma.
  [[gnu::always_inline]] void close(std::string_view brackets) {
    if (buffer_[size_ - 1] == ',') --size_;
    add(brackets);
  }
  std::string take() && {
    buffer_.resize(size_);
    return std::move(buffer_);
  }

 private:
  static std::size_t longest(std::string_view text) { return text.size(); }
  static std::size_t longest(Amount /*number*/) { return 20; }
  static char* put(char* at, std::string_view text) {
    std::memcpy(at, text.data(), text.size());
    return at + text.size();
  }
  static char* put(char* at, Amount number) {
    return std::to_chars(at, at + longest(number), number).ptr;
  }

  std::string buffer_;
  std::size_t size_ = 0;
};

void write_grants(Text& out, const Call& call, const Cloud& cloud, std::span<const Grant> grants) {
  const bool keyed = call.since(12);
  out.add(R"("allocations":)", keyed ? "{" : "[");
  for (std::size_t at = 0; at < grants.size();) {
    const HostId host = grants[at].provider;
    const std::string_view uuid = cloud.provider(host).uuid.str();
    if (keyed) {
      out.add("\"", uuid, R"(":{"resources":{)");
    } else {
      out.add(R"({"resource_provider":{"uuid":")", uuid, R"("},"resources":{)");
    }
    for (; at < grants.size() && grants[at].provider == host; ++at) {
      out.add("\"", grants[at].resource_class->str(), "\":", grants[at].amount, ",");
    }
    out.close("}},");
  }
  out.close(keyed ? "}," : "],");
}

// A group's slots are side by side.
void write_mappings(Text& out, const Cloud& cloud, std::span<const Slot> slots,
                    std::span<const HostId> picks) {
  out.add(R"("mappings":{)");
  for (std::size_t at = 0; at < slots.size();) {
    const std::size_t first = at;
    out.add("\"", slots[first].group->suffix, "\":[");
    for (; at < slots.size() && slots[at].group == slots[first].group; ++at) {
      if (std::ranges::count(picks.subspan(first, at - first), picks[at]) > 0) continue;
      out.add("\"", cloud.provider(picks[at]).uuid.str(), "\",");
    }
    out.close("],");
  }
  out.close("}");
}

void write_summary(Text& out, const Call& call, const Cloud& cloud, HostId host,
                   const std::set<Symbol>& requested) {
  const Provider& provider = cloud.provider(host);
  out.add("\"", provider.uuid.str(), R"(":{"resources":{)");
  for (const auto& [name, inventory] : provider.inventories) {
    if (!call.since(27) && !requested.contains(name)) continue;
    out.add("\"", name.str(), R"(":{"capacity":)", inventory.capacity(), R"(,"used":)",
            cloud.used(host, name), "},");
  }
  out.close("}");
  if (call.since(17)) {
    out.add(R"(,"traits":[)");
    for (const Symbol& trait : provider.traits) out.add("\"", trait.str(), "\",");
    out.close("]");
  }
  if (call.since(29)) {
    if (provider.parent) {
      out.add(R"(,"parent_provider_uuid":")", provider.parent->str(), "\"");
    } else {
      out.add(R"(,"parent_provider_uuid":null)");
    }
    out.add(R"(,"root_provider_uuid":")", cloud.provider(cloud.root(host)).uuid.str(), "\"");
  }
  out.add("},");
}

}  // namespace

std::string candidates_as_json(const Call& call, const Cloud& cloud, const Candidates& candidates) {
  constexpr std::size_t kUsualBytes = 512;
  constexpr std::size_t kCandidatesBetweenPauses = 8192;
  Text out(kUsualBytes * (candidates.size() + 1));
  HostSet summarised = cloud.nobody();
  std::vector<Grant> grants;
  out.add(R"({"allocation_requests":[)");
  for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
    if ((candidate + 1) % kCandidatesBetweenPauses == 0) call.pause();
    candidates.list_grants(candidate, grants);
    out.add("{");
    write_grants(out, call, cloud, grants);
    if (call.since(34)) write_mappings(out, cloud, candidates.slots(), candidates.picks(candidate));
    out.close("},");
    // From 1.29, the summaries cover the whole of each tree that gives something.
    for (const Grant& grant : grants) {
      if (summarised.contains(grant.provider)) continue;
      summarised.insert(grant.provider);
      if (!call.since(29)) continue;
      for (const HostId relative : cloud.tree(grant.provider)) summarised.insert(relative);
    }
  }
  out.close(R"(],"provider_summaries":{)");

  std::set<Symbol> requested;
  for (const Slot& slot : candidates.slots()) {
    for (const auto& [name, amount] : slot.resources) requested.insert(name);
  }
  for (const HostId host : summarised) write_summary(out, call, cloud, host, requested);
  out.close("}}");
  return std::move(out).take();
}

}  // namespace berth::placement
