#include "openstack/nova/explanation.h"

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/report.h"

namespace berth::nova {
namespace {

// This comes after Placement is asked, since its answer may give a host the numbers to filter by.
const std::vector<HostId>& filtered(Shortlist& shortlist, bool strict) {
  shortlist.apply_filters(strict);
  return shortlist.nodes();
}

// "ServerGroupSoftAffinityWeigher" is "SOFTAFFINITY".
std::string heading_of(const Weigher& weigher) {
  std::string_view name = weigher.name.substr(0, weigher.name.rfind("Weigher"));
  if (name.starts_with("ServerGroup")) name.remove_prefix(std::string_view("ServerGroup").size());
  return ">" + openstack::upper_case(name);
}

}  // namespace

Explanation::Explanation(const Scenario& scenario, Supply& supply, bool strict)
    : scenario_(scenario),
      shortlist_(scenario),
      candidates_(scenario, shortlist_, supply),
      ranking_(scenario, filtered(shortlist_, strict)),
      places_(ranking_.best(SIZE_MAX)) {
  if (places_.empty() || candidates_.offers.has_room(places_.front().node)) return;
  bool is_any_offered = false;
  for (std::size_t row = 0; row < scenario.hosts.size(); ++row) {
    is_any_offered |= candidates_.offers.has_room(host_at(row));
  }
  if (is_any_offered && !has_host()) {
    // Nova asks Placement first, so a filter takes the last node.
    Shortlist as_nova(scenario);
    as_nova.keep_with_room(candidates_.offers);
    as_nova.apply_filters(strict);
    if (as_nova.last_step() != Shortlist::kPlacementStep) last_filter_ = as_nova.why_empty();
  }
  const bool is_about_best = is_any_offered || !shortlist_.named().empty();
  const auto [message, holders] =
      shortage_of(scenario, supply, candidates_.query,
                  is_about_best ? std::optional(places_.front().node) : std::nullopt);
  shortage_ = holders.empty() ? message
                              : fmt::format("{} It is held by {}.", message, list_some(holders, 3));
}

std::optional<HostId> Explanation::best_offered() const {
  for (const Ranking::Place& place : places_) {
    if (candidates_.offers.has_room(place.node)) return place.node;
  }
  return std::nullopt;
}

std::string Explanation::message() const {
  if (places_.empty()) return "No valid host. " + shortlist_.why_empty();
  if (!last_filter_.empty()) return "No valid host. " + last_filter_;
  const HostId best = places_.front().node;
  const bool forced = scenario_.request.forced.given();
  std::string text = fmt::format("{} ranks first of the {} that {}.", name(best),
                                 counted(std::ssize(places_), "node"),
                                 forced ? "forcing leaves" : "the filters leave");
  const std::string skipped =
      describe_skipped(objections_to(scenario_, best), wrong_zone(scenario_, best));
  if (!skipped.empty()) text += " " + skipped;
  if (shortage_.empty()) return text;
  text += " But Placement does not offer it. " + shortage_ + candidates_.offers.caveat();
  const std::optional<HostId> offered = best_offered();
  return offered ? fmt::format("{} The best that it offers is {}.", text, name(*offered))
                 : "No valid host: Placement offers no node that the filters leave. " + text;
}

void Explanation::write(Writer& out) const {
  const std::vector<Host>& hosts = scenario_.hosts;
  const auto each_verdict = [&](std::string_view key, auto part) {
    out.key(key).begin_object();
    for (const Filter& filter : all_filters()) {
      out.array(filter.name, hosts, [&](const Host& host) {
        out.value(filter.judge(host, scenario_.request, scenario_.config).*part);
      });
    }
    out.end_object();
  };
  out.begin_object().field("message", message()).field("advice", safe_ways_to_ask(scenario_));
  out.array("nodes", hosts, [&](const Host& host) { out.value(host.hypervisor_hostname); });
  out.array("enabled", scenario_.config.filters, [&](const Filter* one) { out.value(one->name); });
  each_verdict("filters", &Verdict::passes);
  each_verdict("comparisons", &Verdict::comparison);
  placement::write_steps(out, "steps", shortlist_.steps());
  out.array("passed", shortlist_.nodes(), [&](HostId node) { out.value(name(node)); });

  out.key("weights").begin_object();
  for (std::size_t at = 0; at < scenario_.config.weighers.size() && places_.size() > 1; ++at) {
    out.array(scenario_.config.weighers[at]->name, ranking_.weights_by(at));
  }
  out.end_object().array("ranking", places_, [&](const Ranking::Place& place) {
    out.begin_object().field("hypervisor_hostname", name(place.node)).field("weight", place.weight);
    out.field("offered", candidates_.offers.has_room(place.node)).end_object();
  });
  out.key("nearest_miss");
  if (const auto miss = places_.empty() ? shortlist_.nearest_miss() : std::nullopt) {
    out.begin_object().field("hypervisor_hostname", name(miss->node));
    out.array("fails", miss->objections, [&](const Objection& one) { out.value(one.check); });
    out.end_object();
  } else {
    out.null();
  }
  out.field("placement_query", describe(candidates_.query)).end_object();
}

// A weigher that gives every node 0 has no column.
Table Explanation::ranking_table() const {
  Table table{{"NODE", "PLACEMENT", ">WEIGHT"}};
  for (const auto& [node, weight] : places_) {
    table.add(
        {name(node),
         candidates_.offers.has_room(node) ? Cell("offered") : Cell("not offered", Tone::kBad),
         fmt::format("{:.3f}", weight)});
  }
  for (std::size_t at = 0; at < scenario_.config.weighers.size(); ++at) {
    const Weigher& weigher = *scenario_.config.weighers[at];
    const std::vector<double> weights = ranking_.weights_by(at);
    if (std::ranges::count(weights, 0.0) == std::ssize(weights)) continue;
    table.headings.push_back(heading_of(weigher));
    for (std::size_t row = 0; row < places_.size(); ++row) {
      const HostId node = places_[row].node;
      const auto position = std::ranges::lower_bound(shortlist_.nodes(), node);
      table.rows[row].emplace_back(
          fmt::format("{:.2f} x {}", weights[position - shortlist_.nodes().begin()],
                      weigher.multiplier(scenario_.host(node), scenario_.config)));
    }
  }
  return table;
}

Table Explanation::verdict_table(const Host& host, bool wide) const {
  Table table{{"FILTER", "VERDICT", "COMPARED"}};
  for (const Filter& filter : all_filters()) {
    const bool enabled = is_enabled(filter.check, scenario_.config);
    if (!enabled && !wide) continue;
    const auto [passes, comparison] = filter.judge(host, scenario_.request, scenario_.config);
    const Cell verdict = enabled ? (passes ? Cell("passes") : Cell("fails", Tone::kBad))
                                 : Cell(passes ? "would pass" : "would fail", Tone::kFaint);
    table.add({std::string(filter.name), verdict, comparison});
  }
  return table;
}

void Explanation::show(Page& page, bool wide) const {
  page.paragraph(message(), has_host() ? Tone::kStrong : Tone::kBad);
  if (const std::string advice = safe_ways_to_ask(scenario_); !advice.empty()) {
    page.gap();
    page.paragraph(advice);
  }
  if (!places_.empty()) {
    page.heading("Ranking");
    page.table(ranking_table(), 2);
  }
  Table steps{{"STEP", ">REMOVED", ">LEFT"}};
  for (const auto& [step, removed, left] : shortlist_.steps()) {
    steps.add({step, std::to_string(removed), std::to_string(left)});
  }
  page.heading("Steps");
  page.table(steps, 2);
  page.heading("Asked of Placement");
  page.paragraph(describe(candidates_.query), Tone::kPlain, 2);
  for (const Host& host : scenario_.hosts) {
    page.heading(fmt::format("{} (host {})", host.hypervisor_hostname, host.host));
    page.table(verdict_table(host, wide), 2);
  }
}

}  // namespace berth::nova
