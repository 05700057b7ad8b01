#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/markdown.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

std::string describe_victims(std::span<const Victim> victims) {
  std::vector<std::string> pods;
  for (const Victim& each : victims) {
    pods.push_back(each.pod + (each.has_moved ? " (which moves)" : " (which does not run again)"));
  }
  return "it preempts " + list_some(pods, 5);
}

// The scheduler's own words are long, so they follow a root cause only if `in_full`.
std::string describe_obstacle(const Check::Item& item, bool in_full) {
  const std::string& words = item.update.obstacle.str();
  if (!item.cause) return words;
  std::string text = item.cause->message;
  if (!item.cause->details.empty()) text += fmt::format(" ({})", join(item.cause->details, "; "));
  return in_full ? fmt::format("{}. {}", text, words) : text;
}

std::string message_of(const Check::Item& item, bool in_full = true) {
  const Update& update = item.update;
  std::vector<std::string> parts;
  if (update.unsupported) {
    parts.push_back("berth cannot evaluate it: " + update.obstacle.str());
  } else if (!item.rolls_out()) {
    parts.push_back(fmt::format("{} with {} of {}: {}",
                                item.replaces ? "its rollout hangs" : "it stops", update.updated,
                                counted(update.wanted, item.replaces ? "new pod" : "pod"),
                                describe_obstacle(item, in_full)));
  } else if (update.wanted == 0) {
    parts.emplace_back(item.object.starts_with("daemonset/") ? "it is for none of the nodes"
                                                             : "it wants no pods now");
  } else {
    parts.push_back((item.replaces ? "it rolls out to " : "it runs ") +
                    counted(update.wanted, "pod"));
  }
  if (item.rolls_out() && !update.luck.empty()) parts.push_back(update.luck);
  if (!update.preempted.empty()) parts.push_back(describe_victims(update.preempted));
  if (!update.unsupported) {
    for (const Unchecked& doubt : item.doubts) parts.push_back("not checked: " + doubt.message);
  }
  return join(parts, "; ");
}

std::vector<std::string> displaced_by(std::span<const Check::Item> items) {
  std::set<std::string> pods;
  for (const Check::Item& item : items) {
    for (const Victim& victim : item.update.preempted) pods.insert(victim.pod);
  }
  return {pods.begin(), pods.end()};
}

std::string summary_of(const Check& check) {
  const std::string all = counted(std::ssize(check.items), "workload");
  if (check.is_ok() && !check.unchecked.empty()) {
    return "The release passes, but only as far as berth could check it.";
  }
  if (check.is_ok()) {
    return check.items.empty()
               ? "The release passes: it has no workloads."
               : fmt::format("The release passes: {} will run, and no other pod is preempted.",
                             all);
  }
  std::vector<std::string> troubles;
  const std::int64_t stuck = std::ranges::count_if(check.items, &Check::Item::is_stuck);
  if (stuck != 0) troubles.push_back(fmt::format("{} of {} will not roll out", stuck, all));
  if (const std::int64_t pods = std::ssize(displaced_by(check.items)); pods != 0) {
    troubles.push_back(fmt::format("it displaces {}", counted(pods, "pod")));
  }
  if (!check.refused.empty()) {
    troubles.push_back("the API server refuses " + counted(std::ssize(check.refused), "object"));
  }
  if (!check.failing_kinds.empty()) troubles.emplace_back("not all of it could be checked");
  return fmt::format("The release fails: {}.", join(troubles, ", and "));
}

// They hold no text from the input, so they are safe as Markdown.
std::vector<std::string> next_steps(const Check& check) {
  std::vector<std::string> steps;
  const auto stuck = std::ranges::find_if(check.items, &Check::Item::is_stuck);
  if (stuck != check.items.end()) {
    steps.push_back(fmt::format(
        "To look for a fix, run `berth {} WORKLOAD -f CLUSTER -f RELEASE`. For the cluster of your "
        "kubeconfig, write `--live` in place of `-f CLUSTER`.",
        stuck->replaces ? "what-if rollout" : "explain"));
  }
  std::string flags;
  for (const std::string_view kind : check.failing_kinds) flags += fmt::format(" --allow {}", kind);
  if (!flags.empty()) {
    steps.push_back(fmt::format("To accept what could not be checked, add `{}`.", trim(flags)));
  }
  return steps;
}

// Those that fail come first.
Table check_table(const Check& check, bool in_full = true) {
  Table table{{"OK", "OBJECT", "MESSAGE"}};
  const auto add = [&](bool is_ok, const std::string& object, std::string message) {
    table.add(
        {{is_ok ? "yes" : "no", is_ok ? Tone::kGood : Tone::kBad}, object, std::move(message)});
  };
  for (const auto& [object, message] : check.refused) add(false, object, message);
  for (const bool is_ok : {false, true}) {
    for (const Check::Item& item : check.items) {
      if (item.is_ok() == is_ok) add(is_ok, item.object, message_of(item, in_full));
    }
  }
  return table;
}

void write_check(Writer& writer, const Check& check) {
  writer.field("ok", check.is_ok());
  writer.array("workloads", check.items, [&](const Check::Item& item) {
    writer.object([&] {
      writer.field("object", item.object).field("ok", item.is_ok());
      writer.field("message", message_of(item)).field("rollsOut", item.rolls_out());
      writer.field("updated", item.update.updated).field("wanted", item.update.wanted);
      writer.array("displaced", displaced_by({&item, 1}));
    });
  });
  writer.array("displaced", displaced_by(check.items));
  writer.array("refused", check.refused, [&](const auto& each) {
    writer.object([&] { writer.field("object", each.first).field("message", each.second); });
  });
}

void show_check(Page& page, const Check& check, bool wide) {
  Table passing{{"PASSES", "MESSAGE"}};
  for (const std::vector<Cell>& row : check_table(check, wide).rows) {
    if (row[0].tone == Tone::kGood) {
      passing.add({row[1], row[2]});
      continue;
    }
    page.gap();
    page.paragraph(row[1].text, Tone::kBad);
    page.paragraph(row[2].text, Tone::kPlain, 2);
  }
  if (!passing.rows.empty()) {
    page.gap();
    show_table(page, std::move(passing), wide, "workloads");
  }
  for (const std::string& step : next_steps(check)) {
    page.gap();
    page.paragraph(step, Tone::kFaint);
  }
}

// Those that pass are folded away, so that a comment stays short.
std::string check_in_markdown(const Check& check) {
  std::string failing;
  std::string passing;
  std::int64_t passed = 0;
  for (const std::vector<Cell>& row : check_table(check, /*in_full=*/false).rows) {
    const bool is_ok = row[0].tone == Tone::kGood;
    (is_ok ? passing : failing) +=
        fmt::format("- **{}**: {}\n", code_span(row[1].text), code_span(row[2].text));
    passed += is_ok ? 1 : 0;
  }
  std::string text =
      fmt::format("### {} berth check\n\n{}\n", check.is_ok() ? "✅" : "❌", summary_of(check));
  if (!failing.empty()) text += "\n" + failing;
  if (passed != 0) {
    text += fmt::format("\n<details><summary>{} ok</summary>\n\n{}\n</details>\n",
                        counted(passed, "workload"), passing);
  }
  for (const std::string& step : next_steps(check)) text += "\n" + step + "\n";
  return text;
}

}  // namespace

Report report_of(const Check& check) {
  return framed(summary_of(check), check.backlog,
                {.write = [&](Writer& writer) { write_check(writer, check); },
                 .show = [&](Page& page, bool wide) { show_check(page, check, wide); },
                 .tabulate = [&] { return check_table(check); },
                 .markdown = [&] { return check_in_markdown(check); }});
}

}  // namespace berth::kube::what_if
