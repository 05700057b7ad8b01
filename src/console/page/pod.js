// The view of one pod: why it has its node, or has none.

import { link } from "./address.js";
import { transcript } from "./answer.js";
import { ask } from "./api.js";
import { badge, card, faint, h, scaled, table } from "./dom.js";
import { ownFindings } from "./findings.js";
import { count, counted, describe, resourcesOf } from "./format.js";
import { journal } from "./journal.js";
import { unchecked } from "./unchecked.js";

const MOST_SCORED = 10;
const MOST_GROUPS = 20;
const MOST_NAMED = 3;

/**
 * @param {NonNullable<Replies["pod"]["funnel"]>} stages
 * @param {Explanation} explanation
 */
function funnel(stages, { nodes, node, bound, preemption }) {
  const row = (
    /** @type {string} */ label,
    /** @type {number} */ left,
    /** @type {number} */ removed,
    /** @type {Content} */ remark,
  ) =>
    h(
      "li",
      {},
      h("span", {}, label),
      h(
        "span",
        { class: "bar" },
        scaled(h("span", { class: "part requested" }), "width", left / nodes.length),
        scaled(h("span", { class: "part removed" }), "width", removed / nodes.length),
      ),
      h("b", {}, count(left)),
      h("span", { class: "faint" }, remark),
    );
  let left = nodes.length;
  const rows = [row("All nodes", left, 0, "")];
  for (const { plugin, removed } of stages) {
    left -= removed;
    rows.push(row(plugin, left, removed, `turns down ${count(removed)}`));
  }
  if (node) rows.push(row(bound ? "Bound to" : "Best score", 1, 0, link("node", node)));
  if (preemption) rows.push(row("By preemption", 1, 0, link("node", preemption.node)));
  return card(
    "funnel",
    `From all nodes to ${node || preemption ? "one" : "none"}`,
    h("ol", { class: "funnel" }, rows),
  );
}

/** @param {Explanation} explanation */
function scores({ nodes, node, standing }) {
  const fitting = nodes.filter((each) => each.feasible);
  const shown = fitting.filter((each, rank) => rank < MOST_SCORED || each.name === node);
  if (!shown[0]) return null;
  const plugins = Object.keys(shown[0].scores);
  const rows = shown.map((each) => [
    String(each.name === node && standing ? standing.rank : fitting.indexOf(each) + 1),
    [link("node", each.name), " ", each.name === node && badge("its node", "good")],
    h("b", {}, String(each.total)),
    ...plugins.map((plugin) =>
      h(plugin === standing?.decisivePlugin ? "mark" : "span", {}, String(each.scores[plugin])),
    ),
  ]);
  // A zero-width space lets a long heading wrap between its words.
  const headings = plugins.map((plugin) => `>${plugin.replace(/\B(?=[A-Z])/g, "\u200b")}`);
  return card(
    "scores",
    "Weighted scores of the nodes that fit",
    table([">Rank", "Node", ">Total", ...headings], rows),
    fitting.length > shown.length && faint(`and ${count(fitting.length - shown.length)} more`),
  );
}

/** @param {Explanation} explanation */
function rejections({ ruledOut }) {
  if (ruledOut.length === 0) return null;
  const rows = ruledOut.slice(0, MOST_GROUPS).map(({ because, nodes: names }) => [
    count(names.length),
    because,
    h(
      "span",
      { class: "line" },
      names.slice(0, MOST_NAMED).map((name) => link("node", name)),
      names.length > MOST_NAMED && `and ${count(names.length - MOST_NAMED)} more`,
    ),
  ]);
  return card(
    "rejections",
    "Nodes that do not fit",
    table([">Nodes", "Every rule that says no", "Which"], rows),
    ruledOut.length > MOST_GROUPS &&
      faint(`and ${count(ruledOut.length - MOST_GROUPS)} more groups`),
  );
}

/** @param {Explanation} explanation */
function remedies({ fixes, preemption }) {
  const steps = fixes.map(({ description, node, command }) =>
    h(
      "li",
      {},
      description,
      h("span", { class: "faint" }, ": the pending pod then goes to "),
      link("node", node),
      command && h("code", {}, command),
    ),
  );
  const victims = preemption?.victims.map((victim) => h("li", {}, link("pod", victim)));
  return [
    victims &&
      card(
        "victims",
        "The pods that it would preempt",
        h("ul", { class: "rows" }, victims),
        faint(preemption?.because ?? ""),
      ),
    steps.length > 0 &&
      card("fixes", "What would make it fit, each one tried", h("ol", { class: "fixes" }, steps)),
  ];
}

/**
 * What lies behind the rules' reasons, and what the real components have said.
 * @param {Explanation} explanation
 */
function warnings({ causes, schedulerSaid, schedulerDiffers, events }) {
  return [
    ...causes,
    ...(schedulerDiffers ? [`The cluster's own scheduler last said: ${schedulerSaid}`] : []),
    ...events.map(({ object, reason, message }) => `Event ${reason} of ${object}: ${message}`),
  ];
}

/**
 * All that led to the decision, and what would change it.
 * @param {Replies["pod"]} explained
 */
function reasoning({ explanation, funnel: stages, devices }) {
  return [
    warnings(explanation).map((text) => h("p", { class: "notice warning" }, text)),
    explanation.collision && h("p", { class: "notice warning" }, explanation.collision),
    stages && funnel(stages, explanation),
    remedies(explanation),
    devices.length > 0 && h("section", { id: "devices", class: "card" }, transcript(devices)),
    scores(explanation),
    rejections(explanation),
  ];
}

/**
 * The worst that any of the command's views says of the pod.
 * @param {Replies["pod"]} reply
 * @returns {{text: string, tone: "good" | "warning" | "error"}}
 */
function standingOf({ explanation, yes, phase, terminating }) {
  const { node, bound, status, starts, inSchedule, preemption } = explanation;
  if (phase === "Failed") return { text: "failed", tone: "error" };
  if (terminating) return { text: "terminating", tone: "warning" };
  if (starts === false) return { text: "will not start", tone: "error" };
  if (inSchedule && !inSchedule.node) return { text: inSchedule.status, tone: "error" };
  if (preemption) return { text: "fits by preemption", tone: "warning" };
  if (node === null || !yes) return { text: status, tone: "error" };
  if (bound) return { text: phase === "Succeeded" ? "completed" : "bound", tone: "good" };
  if (explanation.schedulerDiffers) return { text: "its scheduler finds no node", tone: "warning" };
  if (explanation.unchecked.length > 0) return { text: "fits, as far as checked", tone: "warning" };
  return { text: "fits", tone: "good" };
}

/**
 * @param {string} name
 * @param {Status} connection
 * @returns {Promise<View>}
 */
export async function podView(name, { hasJournal }) {
  const reply = await ask("pod", { name });
  const { pod, headline, account, pendingAhead, workload, inSchedule, group } = reply.explanation;
  const { text, tone } = standingOf(reply);
  const decisions = hasJournal && (await ask("journal", { name: pod }));
  const limits = resourcesOf(reply.limits).length > 0 ? `Limits: ${describe(reply.limits)}.` : "";
  return {
    title: pod,
    content: [
      h(
        "div",
        { class: "title" },
        h("h1", {}, pod),
        badge(text, tone),
        badge(reply.qosClass),
        badge(`priority ${reply.priority}`),
      ),
      h("p", { class: "lead" }, `It requests ${describe(reply.requests)}. ${limits}`),
      h(
        "div",
        { id: "verdict", class: `notice ${tone}` },
        workload && h("p", {}, h("b", {}, workload.headline)),
        h("p", {}, h("b", {}, headline)),
        h("p", {}, account),
        group && h("p", {}, "It is a member of ", link("group", group.name), "."),
        inSchedule && h("p", {}, inSchedule.account),
        !inSchedule &&
          pendingAhead > 0 &&
          faint(
            `${counted(pendingAhead, "other pending pod")} would be placed first, which may change this.`,
          ),
      ),
      unchecked(reply.explanation),
      ownFindings(reply),
      decisions && journal(decisions),
      reasoning(reply),
    ],
  };
}
