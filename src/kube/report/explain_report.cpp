#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/explain_parts.h"
#include "kube/report/group_report.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

class ExplainReport {
 public:
  ExplainReport(Scenario& scenario, const Explanation& explanation)
      : view_(scenario.engine().view()),
        cluster_(scenario.cluster()),
        it_(explanation),
        pod_(cluster_.pod(explanation.pod)),
        decision_(explanation.examination.decision),
        verdicts_(explanation.examination.verdicts),
        scores_(explanation.examination.scores),
        ranking_(explanation.examination.ranking) {}

  void write(Writer& writer) const {
    write_whole(writer, cluster_, it_);
    if (it_.group) write_group(writer, *it_.group);
    writer.field("pod", pod_.full_name()).field("status", to_string(status()));
    write_node(writer, "node", cluster_, it_.node());
    writer.field("message", it_.message()).field("bound", it_.current.has_value());
    if (it_.hindrance) writer.field("starts", false);
    writer.field("headline", headline()).field("account", account());
    writer.array("nodes", nodes(),
                 [&](HostId host) { writer.object([&] { write_verdict(writer, host); }); });
    writer.array("ruledOut", ruled_out(/*one_by_one=*/false), [&](const RuledOut& group) {
      writer.object([&] {
        writer.field("because", group.because);
        writer.array("nodes", group.hosts, [&](HostId host) { writer.value(name(host)); });
      });
    });
    writer.key("preemption");
    if (!preempts()) {
      writer.null();
    } else {
      writer.object([&] {
        write_node(writer, "node", cluster_, decision_.host());
        write_pods(writer, "victims", cluster_, decision_.victims());
        writer.field("because", it_.victim_choice);
      });
    }
    write_devices(writer, it_);
    write_fixes(writer, cluster_, it_);
    write_other_views(writer, cluster_, it_);
    writer.array("causes", it_.causes);
    writer.field("collision", it_.collision).field("pendingAhead", it_.ahead).key("standing");
    if (!it_.standing) {
      writer.null();
      return;
    }
    writer.object([&] {
      write_node(writer.field("rank", it_.standing->rank), "rival", cluster_, it_.standing->rival);
      const Plugin* plugin = it_.standing->decisive;
      writer.field("decisivePlugin",
                   plugin != nullptr ? std::optional(plugin->name()) : std::nullopt);
    });
  }

  void show(Page& page, bool wide) const {
    // The group's own verdict says more, unless it starts without some.
    const bool is_group =
        it_.group && it_.whole && it_.whole->reference == it_.group->fate.reference;
    if (!is_group || it_.whole->running != 0 || it_.group->fate.message.empty()) {
      show_whole(page, cluster_, it_);
    }
    if (it_.group) show_group(page, *it_.group, wide);
    page.paragraph(headline(), it_.node() && !it_.hindrance ? Tone::kStrong : Tone::kBad);
    page.paragraph(account());
    if (preempts()) page.paragraph(it_.victim_choice);
    for (const std::string& cause : it_.causes) page.paragraph(cause, Tone::kWarning);
    show_other_views(page, cluster_, it_);
    if (it_.examination.profile != nullptr) show_examination(page, wide);
    show_fixes(page, cluster_, it_);
  }

  Table every_node() const {
    Table table{{"NODE", "FEASIBLE"}};
    for (const auto& column : scores_.columns) {
      table.headings.push_back(">" + std::string(column.plugin->name()));
    }
    table.headings.insert(table.headings.end(), {">TOTAL", "REJECTIONS"});
    for (const HostId host : nodes()) {
      const bool fits = verdicts_.feasible.contains(host);
      std::vector<Cell> row{name(host), fits ? "yes" : "no"};
      for (const auto& column : scores_.columns) {
        row.emplace_back(fits ? std::to_string(column.scores[index(host)]) : "");
      }
      row.emplace_back(fits ? std::to_string(scores_.totals[index(host)]) : "");
      row.emplace_back(obstacles(host));
      table.add(std::move(row));
    }
    return table;
  }

 private:
  // Nodes that do not fit, for the same reasons.
  struct RuledOut {
    std::string because;
    std::vector<HostId> hosts;
  };

  const std::string& name(HostId host) const { return cluster_.node(host).name.str(); }
  bool preempts() const { return !it_.stopped && !it_.current && !decision_.victims().empty(); }

  std::string account() const {
    if (it_.hindrance) return it_.hindrance->message.str();
    return it_.node() ? standing() : it_.message();
  }

  Status status() const {
    if (it_.stopped) return it_.stopped->status;
    if (it_.hindrance) return it_.hindrance->status;
    if (it_.current) return Status::kScheduled;
    return preempts() ? Status::kUnschedulable : decision_.status();
  }

  // A daemon's own node leads, then those that fit, the best first.
  std::vector<HostId> nodes() const {
    if (it_.examination.profile == nullptr) return {};
    std::vector<HostId> hosts = ranking_;
    for (const HostId host : cluster_.nodes_by_name()) {
      if (!verdicts_.feasible.contains(host)) hosts.push_back(host);
    }
    const Symbol own = daemon_node(pod_);
    std::ranges::stable_partition(hosts,
                                  [&](HostId host) { return cluster_.node(host).name == own; });
    return hosts;
  }

  void write_verdict(Writer& writer, HostId host) const {
    const bool fits = verdicts_.feasible.contains(host);
    writer.field("name", name(host)).field("feasible", fits).key("rejections").begin_array();
    if (verdicts_.refusal) {
      writer.object([&] {
        writer.field("plugin", verdicts_.refusal->plugin->name())
            .field("reason", verdicts_.refusal->text);
      });
    }
    for (const Reason& reason : fits ? std::vector<Reason>() : verdicts_.reasons_for(host)) {
      writer.object([&] {
        writer.field("plugin", reason.plugin->name()).field("reason", reason.text());
        writer.field("detail", obstacle(reason, host));
      });
    }
    writer.end_array().key("scores").object([&] {
      for (const auto& [plugin, scores] : scores_.columns) {
        if (fits) writer.field(plugin->name(), scores[index(host)]);
      }
    });
    writer.field("total", fits ? scores_.totals[index(host)] : 0);
  }

  std::string headline() const {
    const std::string pod = pod_.full_name();
    if (it_.hindrance) {
      return fmt::format("{} {} {}, but will not start there.", pod,
                         it_.current ? "is on" : "goes to", name(*it_.node()));
    }
    if (it_.current) {
      return fmt::format("{} {} on {}.", pod, pod_.is_finished() ? "ran" : "is",
                         name(*it_.current));
    }
    if (it_.node()) return fmt::format("{} goes to {}.", pod, name(*it_.node()));
    if (preempts()) {
      return fmt::format("{} {}, and gets {} by preempting {}.", pod,
                         ranking_.empty() ? "fits no node now" : "waits for its group",
                         name(*decision_.host()), list_pods(cluster_, decision_.victims(), 5));
    }
    switch (status()) {
      case Status::kRefused: return pod + " is refused by the API server.";
      case Status::kRejected:
        return fmt::format(
            "{} is rejected by the kubelet of {} ({}). A scheduler would see it as follows.", pod,
            pod_.node.str(), pod_.failure->reason);
      case Status::kGated:
        if (pod_.spec->gates.empty()) return pod + " is held until its claims can be used.";
        return fmt::format("{} waits at its scheduling gate {}.", pod,
                           pod_.spec->gates->front().str());
      case Status::kUnsupported: return pod + " cannot be decided by berth.";
      default: break;
    }
    if (!ranking_.empty()) {
      return fmt::format("{} fits {} by itself, and waits for its group.", pod,
                         counted(std::ssize(ranking_), "node"));
    }
    const Symbol own = daemon_node(pod_);
    return own.empty() ? pod + " fits no node."
                       : fmt::format("{} does not fit its own node, {}.", pod, own.str());
  }

  std::string standing() const {
    const std::string today = it_.current ? "Placed afresh today, it" : "It";
    if (it_.examination.profile == nullptr) return decision_.message();
    if (!it_.standing) {
      return fmt::format("{} would not fit there: {}.", today, obstacles(*it_.node()));
    }
    const auto& [rank, rival, decisive] = *it_.standing;
    if (!rival) return today + " fits no other node.";
    const Score lead = scores_.totals[index(*it_.node())] - scores_.totals[index(*rival)];
    const std::string ranks = fmt::format("{} fits {} of {} nodes, and {} ranks {}", today,
                                          ranking_.size(), cluster_.node_count(), name(*it_.node()),
                                          rank == 1 ? "first" : fmt::format("number {}", rank));
    if (lead == 0) return fmt::format("{}, level with {}.", ranks, name(*rival));
    return fmt::format("{}, {} {} {}. {} makes the difference.", ranks,
                       counted(std::abs(lead), "point"), lead > 0 ? "ahead of" : "behind",
                       name(*rival), decisive->name());
  }

  std::string obstacle(const Reason& reason, HostId host) const {
    const std::string detail = detail_of({reason, pod_, host, view_});
    return detail.empty() ? reason.text() : fmt::format("{}: {}", reason.text(), detail);
  }

  std::string obstacles(HostId host) const {
    std::vector<std::string> texts;
    if (verdicts_.refusal) texts.push_back(verdicts_.refusal->text);
    for (const Reason& reason : verdicts_.reasons_for(host)) {
      if (!reason.is_from_prefilter) {
        texts.push_back(obstacle(reason, host));
      }
    }
    return join(texts, "; ");
  }

  // "cpu 4250m (main 4 + side 250m)", where several parts make up a request.
  std::string requests() const {
    const PodSpec& spec = *pod_.spec;
    std::vector<std::string> texts;
    for (const auto& [resource, amount] : spec.footprint.requests) {
      std::vector<std::string> parts;
      Amount sum = 0;
      const auto add = [&, &resource = resource](const std::string& source, const Quantity& part) {
        if (part.is_zero()) return;
        sum = saturated_sum(sum, to_amount(resource, part));
        parts.push_back(source + " " + describe_amount(resource, to_amount(resource, part)));
      };
      for (const Container& container : spec.containers) {
        if (container.role == Container::Role::kInit) continue;
        add((container.injected ? "injected " : "") + container.name.str(),
            container.resources.requests[resource]);
      }
      add("overhead", (*spec.overhead)[resource]);
      std::string text = resource.str() + " " + describe_amount(resource, amount);
      if (sum != amount) {
        text += fmt::format(" ({})", request_source(spec, resource));
      } else if (parts.size() > 1) {
        text += fmt::format(" ({})", join(parts, " + "));
      }
      texts.push_back(std::move(text));
    }
    return texts.empty() ? "nothing" : join(texts, ", ");
  }

  void show_examination(Page& page, bool wide) const {
    page.paragraph(fmt::format("It requests {}, at priority {}.", requests(),
                               static_cast<std::int32_t>(pod_.priority)),
                   Tone::kFaint);
    show_scores(page, wide);
    show_rejections(page, wide);
    show_devices(page, it_, wide);
    if (it_.collision) {
      page.gap();
      page.paragraph(*it_.collision, Tone::kWarning);
    }
  }

  void show_scores(Page& page, bool wide) const {
    constexpr std::size_t kMostNodes = 10;
    if (ranking_.empty() || (it_.group && !it_.node() && !wide)) return;
    Table table{{"NODE", ">TOTAL"}};
    for (const auto& column : scores_.columns) {
      table.headings.push_back(">" + std::string(column.plugin->info->heading));
    }
    for (std::size_t i = 0; i < ranking_.size(); ++i) {
      const HostId host = ranking_[i];
      if (!wide && i >= kMostNodes && host != it_.node()) continue;
      std::vector<Cell> row{{name(host), host == it_.node() ? Tone::kGood : Tone::kPlain},
                            std::to_string(scores_.totals[index(host)])};
      for (const auto& column : scores_.columns) {
        row.emplace_back(std::to_string(column.scores[index(host)]));
      }
      table.add(std::move(row));
    }
    page.heading("Weighted scores of the nodes that fit");
    page.table(table);
    show_left_out(page, ranking_.size() - table.rows.size());
  }

  // As the examination saw it, with a running pod taken out of the books.
  Amount room_on(HostId host, const ResourceName& resource) const {
    const Amount own = cluster_.host_of(it_.pod) == host ? pod_.footprint().requests[resource] : 0;
    return saturated(cluster_.ledger().free(resource, host) + own);
  }

  // " (at most 1155m cpu free)".
  std::string shortfalls(const std::vector<HostId>& hosts) const {
    std::vector<std::string> parts;
    for (const Reason& reason : verdicts_.reasons_for(hosts.front())) {
      if (!reason.lacks_resource()) continue;
      Amount most = 0;
      for (const HostId host : hosts) most = std::max(most, room_on(host, reason.resource));
      parts.push_back(fmt::format("{}{} {} free{}", hosts.size() == 1 ? "" : "at most ",
                                  describe_amount(reason.resource, most), reason.resource.str(),
                                  most >= reason.amount ? ", promised to nominated pods" : ""));
    }
    return parts.empty() ? "" : " (" + join(parts, ", ") + ")";
  }

  // A daemon's own node leads, and otherwise the largest group.
  std::vector<RuledOut> ruled_out(bool one_by_one) const {
    const std::string not_its_own = "not this daemon's node";
    std::vector<RuledOut> groups;
    std::map<std::string, std::size_t> positions;
    const Symbol own = daemon_node(pod_);
    for (const HostId host : nodes()) {
      if (verdicts_.feasible.contains(host)) continue;
      const bool is_other = !own.empty() && pod_.node.empty() && cluster_.node(host).name != own;
      std::string text = is_other ? not_its_own : obstacles(host);
      const std::size_t position =
          one_by_one ? groups.size() : positions.try_emplace(text, groups.size()).first->second;
      if (position == groups.size()) groups.push_back({std::move(text)});
      groups[position].hosts.push_back(host);
    }
    for (RuledOut& group : groups) {
      if (group.because != not_its_own) group.because += shortfalls(group.hosts);
    }
    if (own.empty()) {
      std::ranges::stable_sort(groups, std::greater(),
                               [](const RuledOut& group) { return group.hosts.size(); });
    }
    return groups;
  }

  void show_rejections(Page& page, bool wide) const {
    Table table{{">COUNT", "NODES", "EVERY RULE THAT SAYS NO"}};
    for (const auto& [because, hosts] : ruled_out(wide)) {
      const bool is_brief = hosts.size() <= 3 && name(hosts.front()).size() <= 10;
      table.add(
          {std::to_string(hosts.size()), list_nodes(cluster_, hosts, is_brief ? 3 : 1), because});
    }
    if (table.rows.empty()) return;
    page.heading("Nodes that do not fit");
    show_table(page, std::move(table), wide, "groups of nodes");
  }

  View& view_;
  const Cluster& cluster_;
  const Explanation& it_;
  const Pod& pod_;
  const Decision& decision_;
  const Verdicts& verdicts_;
  const ScoreTable& scores_;
  const std::vector<HostId>& ranking_;
};

}  // namespace

Report explain_report(Scenario& scenario, const Explanation& explanation) {
  const ExplainReport report(scenario, explanation);
  return {.write = [report](Writer& writer) { report.write(writer); },
          .show = [report](Page& page, bool wide) { report.show(page, wide); },
          .tabulate = [report] { return report.every_node(); }};
}

}  // namespace berth::kube
