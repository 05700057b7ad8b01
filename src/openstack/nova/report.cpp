#include "openstack/nova/report.h"

#include "base/text.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

std::string sentences(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, " ");
}

void write_names(Writer& out, const Scenario& scenario, std::optional<HostId> node) {
  if (node) {
    out.field("host", scenario.host(*node).host)
        .field("node", scenario.host(*node).hypervisor_hostname);
  } else {
    out.key("host").null().key("node").null();
  }
}

// A refusal by --strict has named the filters already.
std::string warning_about(const Server& server, const Plan& plan) {
  const bool named = plan.refusal.find(describe(server.skipped)) != std::string::npos;
  return describe_skipped(named ? std::vector<Objection>() : server.skipped, server.wrong_zone);
}

std::string describe_allocations(const placement::Allocations& allocations) {
  std::vector<std::string> parts;
  for (const auto& [provider, resources] : allocations) {
    parts.push_back(placement::describe(resources));
  }
  return join(parts, " + ");
}

}  // namespace

std::string safe_ways_to_ask(const Scenario& scenario) {
  const Target& forced = scenario.request.forced;
  if (!is_forced(scenario)) return {};
  // A forced host matches in any case, but these two ways need the name as it is.
  const Shortlist shortlist(scenario);
  const bool found = !shortlist.nodes().empty();
  const std::string& host = found ? scenario.host(shortlist.nodes().front()).host : forced.host;
  const std::string& node = shortlist.nodes().size() == 1
                                ? scenario.host(shortlist.nodes().front()).hypervisor_hostname
                                : forced.node;
  Writer destination;
  destination.begin_object();
  if (!host.empty()) destination.field("host", host);
  if (!node.empty()) destination.field("hypervisor_hostname", node);
  Writer hint;
  hint.begin_array().value("=").value(node.empty() ? "$host" : "$hypervisor_hostname");
  return fmt::format(
      "A forced host skips every filter. To have them checked, ask with destination {} or, with "
      "JsonFilter enabled, the hint query={}.",
      destination.end_object().take(), hint.value(node.empty() ? host : node).end_array().take());
}

std::string describe_skipped(const std::vector<Objection>& skipped,
                             const std::optional<Objection>& wrong_zone) {
  return sentences(
      {skipped.empty() ? "" : fmt::format("Unforced, it fails {}.", describe(skipped)),
       wrong_zone ? fmt::format("The zone is wrong: it is {}.", wrong_zone->comparison) : ""});
}

void write_plan_fields(Writer& out, const Scenario& scenario, const Plan& plan) {
  const std::string advice = safe_ways_to_ask(scenario);
  out.array("servers", plan.servers, [&](const Server& server) {
    write_names(out.begin_object().field("instance_uuid", server.instance_uuid), scenario,
                server.node);
    out.array("alternates", plan.alternates_of(scenario, server), [&](const Choice& other) {
      out.object([&] { write_names(out, scenario, other.node); });
    });
    out.array("skipped", server.skipped, [&](const Objection& one) { out.value(one.check); });
    out.field("wrongZone", server.wrong_zone.has_value()).array("heldBy", plan.held_by);
    placement::write_allocations(out, server.offer.allocations);
    out.field("message", sentences({plan.refusal, warning_about(server, plan), advice}));
    out.end_object();
  });
  out.field("claimed", plan.claimed);
}

void show_plan(Page& page, const Scenario& scenario, const Plan& plan) {
  if (plan.refusal.empty()) {
    page.paragraph(fmt::format("{} {}.", counted(std::ssize(plan.servers), "server"),
                               plan.claimed ? "placed and claimed" : "placed; nothing was claimed"),
                   Tone::kGood);
    Table table{{"SERVER", "HOST", "NODE", "RESOURCES"}};
    for (const Server& server : plan.servers) {
      const Host& host = scenario.host(*server.node);
      table.add({server.instance_uuid, host.host, host.hypervisor_hostname,
                 describe_allocations(server.offer.allocations)});
    }
    page.gap();
    page.table(table);
  } else {
    page.paragraph(plan.refusal, Tone::kBad);
  }

  std::vector<std::string> alternates;
  for (const auto& [cell, choices] : plan.alternates) {
    for (const Choice& other : choices) {
      alternates.push_back(scenario.host(other.node).hypervisor_hostname);
    }
  }
  if (!alternates.empty()) {
    page.gap();
    page.paragraph("Alternates: " + join(alternates, ", "));
  }
  std::set<std::string> said;
  for (const Server& server : plan.servers) {
    std::string warning = warning_about(server, plan);
    if (warning.empty()) continue;
    if (server.node) {
      warning = fmt::format("{}: {}", scenario.host(*server.node).hypervisor_hostname, warning);
    }
    if (!said.insert(warning).second) continue;
    page.gap();
    page.paragraph(warning, Tone::kWarning);
  }
  if (const std::string advice = safe_ways_to_ask(scenario); !advice.empty()) {
    page.gap();
    page.paragraph(advice);
  }
}

}  // namespace berth::nova
