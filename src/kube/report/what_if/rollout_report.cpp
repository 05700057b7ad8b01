#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_update(Writer& writer, const Update& update) {
  writer.field("completes", update.completes())
      .field("message", update.obstacle.str())
      .field("unsupported", update.unsupported)
      .field("updated", update.updated)
      .field("wanted", update.wanted)
      .field("old", update.remaining)
      .field("luck", update.luck);
  write_per_node(writer, update.nodes);
  writer.array("skews", update.skews, [&](const Imbalance& skew) {
    writer.object([&] {
      writer.field("topologyKey", skew.topology_key.str())
          .field("maxSkew", skew.max_skew)
          .field("skew", skew.most - skew.least)
          .field("fullest", skew.fullest.str());
    });
  });
  writer.array("preempted", update.preempted, [&](const Victim& each) { writer.value(each.pod); });
}

void write_rollout(Writer& writer, const Rollout& rollout) {
  writer.field("workload", rollout.workload)
      .field("restart", rollout.is_restart)
      .field("strategy", rollout.strategy);
  write_update(writer, rollout.update);
  writer.array("steps", rollout.update.waves, [&](const Update::Wave& wave) {
    writer.object([&] {
      writer.field("started", wave.started).field("stopped", wave.stopped);
      writer.field("updated", wave.updated);
    });
  });
  writer.array("cures", rollout.cures, [&](const Cure& cure) {
    writer.object([&] { write_update(writer.field("setting", cure.setting), cure.update); });
  });
}

Table rollout_table(const Rollout& rollout) {
  return per_node_table(rollout.update.nodes, ">PODS AT THE END");
}

Table steps_table(const Update& update) {
  Table table{{">WAVE", ">NEW STARTED", ">OLD STOPPED", ">UPDATED"}};
  for (const Update::Wave& wave : update.waves) {
    table.add({std::to_string(table.rows.size() + 1), std::to_string(wave.started),
               std::to_string(wave.stopped), std::to_string(wave.updated)});
  }
  return table;
}

void show_rollout(Page& page, const Rollout& rollout, bool wide) {
  const Update& update = rollout.update;
  page.gap();
  page.paragraph("Strategy: " + rollout.strategy);
  if (!update.completes()) page.paragraph("Stuck: " + update.obstacle.str(), Tone::kBad, 0, 2);
  if (update.completes() && !update.luck.empty()) {
    page.paragraph("By luck: " + update.luck, Tone::kWarning, 0, 2);
  }
  for (const Imbalance& skew : update.skews) page.paragraph(describe(skew), Tone::kWarning, 0, 2);
  if (!update.preempted.empty()) {
    std::vector<std::string> pods;
    std::ranges::transform(update.preempted, std::back_inserter(pods), &Victim::pod);
    page.paragraph("Preempted: " + list_some(pods, wide ? pods.size() : 5), Tone::kWarning, 0, 2);
  }
  if (!rollout.cures.empty()) page.heading("Tried again with");
  for (const Cure& cure : rollout.cures) {
    page.paragraph(cure.setting, Tone::kGood, 2, 2);
    page.paragraph(cure.update.skews.empty()
                       ? (update.completes() ? "it ends evenly spread" : "it completes")
                       : "it completes, but ends skewed",
                   Tone::kPlain, 4);
  }
  if (update.waves.size() > 1) {
    page.gap();
    show_table(page, steps_table(update), wide, "waves");
  }
  if (update.nodes.empty()) return;
  page.gap();
  show_table(page, rollout_table(rollout), wide, "nodes");
}

std::string summary_of(const Rollout& rollout) {
  const Update& update = rollout.update;
  if (update.unsupported) return fmt::format("berth cannot evaluate {}.", rollout.workload);
  const std::string subject =
      fmt::format("{} of {}", rollout.is_restart ? "A restart" : "The rollout", rollout.workload);
  const std::string advice = rollout.cures.empty() ? "" : ": set " + rollout.cures.front().setting;
  if (!update.completes()) {
    return fmt::format("{} hangs with {} of {} updated{}.", subject, update.updated,
                       counted(update.wanted, "pod"),
                       advice.empty() ? ", and berth found no setting that cures it" : advice);
  }
  if (!update.skews.empty()) {
    return fmt::format("{} completes, but ends skewed over {}{}.", subject,
                       update.skews.front().topology_key.str(), advice);
  }
  return fmt::format(
      "{} completes, with {} updated{}.", subject, counted(update.updated, "pod"),
      update.preempted.empty() ? "" : fmt::format(" and {} preempted", update.preempted.size()));
}

}  // namespace

Report report_of(const Rollout& rollout) {
  return framed(summary_of(rollout), rollout.backlog,
                {.write = [&](Writer& writer) { write_rollout(writer, rollout); },
                 .show = [&](Page& page, bool wide) { show_rollout(page, rollout, wide); },
                 .tabulate = [&] { return rollout_table(rollout); }});
}

}  // namespace berth::kube::what_if
