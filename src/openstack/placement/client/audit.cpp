#include "openstack/placement/client/audit.h"

#include <fmt/core.h>

#include "base/text.h"
#include "openstack/common/text_file.h"
#include "openstack/placement/client/download.h"
#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/cloud/query.h"

namespace berth::placement {
namespace {

const char* name_of(Finding::Kind kind) {
  return kind == Finding::Kind::kOverCapacity ? "OverCapacity" : "LeakedAllocation";
}

std::optional<Finding> check_capacity(const Cloud& cloud, HostId host) {
  const Provider& provider = cloud.provider(host);
  Resources excess;
  std::vector<std::string> facts;
  for (const auto& [name, inventory] : provider.inventories) {
    if (cloud.free(host, name) >= 0) continue;
    excess[name] = -cloud.free(host, name);
    facts.push_back(
        fmt::format("{} of {} {}", cloud.used(host, name), inventory.capacity(), name.str()));
  }
  if (excess.empty()) return std::nullopt;
  return Finding{Finding::Kind::kOverCapacity, fmt::format("provider/{}", provider.uuid.str()),
                 fmt::format("{} has given {} to {}.", provider.name, join(facts, " and "),
                             counted(std::ssize(cloud.holders(host)), "consumer")),
                 "Move consumers away, or raise the inventory's total or allocation_ratio.",
                 excess};
}

Finding leak(const Cloud& cloud, const Consumer& consumer) {
  Resources held;
  std::vector<std::string> places;
  for (const auto& [uuid, resources] : consumer.allocations) {
    for (const auto& [name, amount] : resources) held[name] += amount;
    places.push_back(
        fmt::format("{} on {}", describe(resources), cloud.provider(*cloud.find(uuid)).name));
  }
  return {Finding::Kind::kLeakedAllocation, fmt::format("consumer/{}", consumer.uuid.str()),
          fmt::format("It is not listed as live, and holds {} for project {}.",
                      join(places, " and "), consumer.project.str()),
          fmt::format("Unless it is a new server or a migration under way: openstack resource "
                      "provider allocation delete {}",
                      consumer.uuid.str()),
          held};
}

// The word is a run of hexadecimal digits and dashes, so that of `instance-UUID` is `ce-UUID`.
std::vector<Uuid> uuids_in(std::string_view word) {
  constexpr std::size_t kUsualLength = 36;
  if (const std::optional<Uuid> whole = Uuid::parse(word)) return {*whole};
  std::vector<Uuid> found;
  for (; word.size() >= kUsualLength; word.remove_prefix(1)) {
    if (word[8] != '-' || word[13] != '-' || word[18] != '-' || word[23] != '-') continue;
    if (const auto uuid = Uuid::parse(word.substr(0, kUsualLength))) found.push_back(*uuid);
  }
  return found;
}

}  // namespace

std::set<Uuid> read_live_consumers(const std::vector<std::string>& paths) {
  constexpr std::string_view kUuidCharacters = "0123456789abcdefABCDEF-";
  std::set<Uuid> live;
  for (const std::string& path : paths) {
    openstack::read_text_files(path, "", [&](const std::string& name, std::string_view text) {
      bool found = trim(text).empty() || trim(text) == "[]";
      for (std::size_t start = 0; (start = text.find_first_of(kUuidCharacters)) != text.npos;) {
        text.remove_prefix(start);
        const std::string_view word = text.substr(0, text.find_first_not_of(kUuidCharacters));
        for (const Uuid& uuid : uuids_in(word)) {
          live.insert(uuid);
          found = true;
        }
        text.remove_prefix(word.size());
      }
      if (!found) throw InputError(name + ": there is no UUID in it");
    });
  }
  return live;
}

Audit audit(Client& client, const std::optional<std::set<Uuid>>& live) {
  Change records = download_providers(client);
  Cloud cloud;
  cloud.apply(records);
  Audit result{records.providers.size(), records.consumers.size(), live.has_value()};
  for (const HostId host : cloud.providers()) {
    if (std::optional<Finding> finding = check_capacity(cloud, host)) {
      result.findings.push_back(std::move(*finding));
    }
  }
  std::vector<Consumer*> unlisted;
  for (auto& [uuid, consumer] : records.consumers) {
    if (live && !live->contains(uuid)) unlisted.push_back(&*consumer);
  }
  download_owners(client, unlisted);
  for (const Consumer* consumer : unlisted) {
    // One without a project has been deleted since we saw it.
    if (!consumer->project.empty()) result.findings.push_back(leak(cloud, *consumer));
  }
  return result;
}

void write_audit(Writer& out, const Audit& audit) {
  out.begin_object().array("findings", audit.findings, [&](const Finding& finding) {
    out.begin_object().field("kind", name_of(finding.kind)).field("severity", "error");
    out.field("object", finding.object).field("message", finding.message);
    out.field("advice", finding.advice).key("amounts").begin_object();
    for (const auto& [name, amount] : finding.amounts) out.field(name.str(), amount);
    out.end_object().end_object();
  });
  out.field("providers", audit.providers).field("consumers", audit.consumers).end_object();
}

void show_audit(Page& page, const Audit& audit) {
  page.paragraph(fmt::format("{} among {} and {}.", counted(std::ssize(audit.findings), "finding"),
                             counted(static_cast<std::int64_t>(audit.providers), "provider"),
                             counted(static_cast<std::int64_t>(audit.consumers), "consumer")),
                 audit.findings.empty() ? Tone::kGood : Tone::kBad);
  if (!audit.looked_for_leaks) {
    page.paragraph("To find leaked allocations too, list the live ones with --consumers.",
                   Tone::kFaint);
  }
  for (const Finding& finding : audit.findings) {
    page.heading(fmt::format("{} {}", name_of(finding.kind), finding.object));
    page.paragraph(finding.message, Tone::kPlain, 2);
    page.paragraph(finding.advice, Tone::kFaint, 2);
  }
}

}  // namespace berth::placement
