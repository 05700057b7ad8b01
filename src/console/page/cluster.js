// The view of the whole cluster.

import { link, setOption } from "./address.js";
import { ask } from "./api.js";
import { transcript } from "./answer.js";
import { resourceBar } from "./bar.js";
import { findingsByKind } from "./findings.js";
import { awaiting, badge, card, faint, h, prose } from "./dom.js";
import { count, counted, resourcesOf } from "./format.js";
import { flagNodes, mapLegend, nodeMap } from "./map.js";
import { resourcesToShade } from "./shading.js";
import { rootCauses, troubleBadge } from "./outcomes.js";
import { unchecked } from "./unchecked.js";

const MOST_PENDING = 8;
const MOST_TOTALS = 6;
/** A map of so few nodes leaves room below it. */
const SHORT_MAP = 15;

/** The fuller of cpu and memory when the map was first shown. It must not change under the reader. */
let usualResource = "";

/**
 * @param {string} option
 * @param {string} label
 * @param {string[]} choices
 * @param {string} chosen
 */
function picker(option, label, choices, chosen) {
  const select = h(
    "select",
    { id: `option:${option}` },
    [...new Set([...choices, chosen])].map((value) =>
      h("option", { value, selected: value === chosen && "" }, value || "nothing"),
    ),
  );
  select.addEventListener("change", () => setOption(option, select.value));
  return h("label", {}, label, select);
}

/**
 * @param {Replies["pending"]} reply
 * @param {string[]} warnings Those at the top of the view.
 */
function pendingPods({ total, placed, victims, schedule }, warnings) {
  if (total === 0) return [faint("Every pod has a node."), unchecked(schedule, warnings)];
  const shown = schedule.pods.slice(0, MOST_PENDING);
  const rows = shown.map((pod) =>
    h(
      "li",
      {},
      h(
        "p",
        { class: "line" },
        link("pod", `${pod.namespace}/${pod.name}`),
        troubleBadge(pod) ?? badge(`would get ${pod.node}`, "good"),
      ),
      pod.account && h("p", { class: "faint clamped", title: pod.account }, pod.account),
      pod.message && h("p", { class: "faint clamped", title: pod.message }, pod.message),
      pod.victims.length > 0 && faint(`By preempting ${counted(pod.victims.length, "pod")}.`),
    ),
  );
  return [
    faint(`${count(placed)} of ${counted(total, "pod")} would get a node.`),
    victims > 0 &&
      h("p", { class: "over" }, `That takes the preemption of ${counted(victims, "pod")}.`),
    unchecked(schedule, warnings),
    rootCauses(schedule.rootCauses),
    schedule.groups
      .slice(0, MOST_PENDING)
      .map(({ name, status, message }) =>
        h("p", { class: "line" }, link("group", name), badge(status, message ? "error" : "good")),
      ),
    h("ul", { class: "rows" }, rows),
    total > shown.length &&
      faint(prose(`and ${count(total - shown.length)} more: \`berth schedule\` lists all.`)),
  ];
}

/**
 * @param {URLSearchParams} options
 * @returns {Promise<View>}
 */
export async function clusterView(options) {
  const by = options.get("by");
  const reply = await ask("map", by === null ? {} : { by });
  // Asked after the map, which must not queue behind them.
  const findings = ask("findings");
  const pending = ask("pending");

  const { total, groups } = reply;
  const tiles = groups.flatMap((group) => group.nodes);
  const nodes = tiles.length;
  // The usage of some nodes, against the capacity of all, would make the cluster look idle.
  const comparable = tiles.every((tile) => tile.usage) ? total : { ...total, usage: null };
  const resources = resourcesOf(total.allocatable, total.requested);
  const fullness = (/** @type {string} */ name) =>
    (total.requested[name] ?? 0) / (total.allocatable[name] ?? 1);
  usualResource ||= fullness("memory") > fullness("cpu") ? "memory" : "cpu";
  const resource = options.get("resource") ?? usualResource;
  const measures = ["requested", "used"];
  if (tiles.some((tile) => tile.strandedMilliGpus !== undefined)) measures.push("stranded");
  const measure = measures.find((each) => each === options.get("measure")) ?? "requested";
  const order = options.get("order") === "name" ? "name" : "fullest";
  const map = nodeMap(reply, { resource, measure, gpus: reply.gpuResources }, order);
  const isMain = (/** @type {string} */ name) =>
    ["cpu", "memory", "pods", resource, ...reply.gpuResources].includes(name);
  const totals = [
    ...resources.filter(isMain),
    ...resources.filter((name) => !isMain(name) && total.requested[name]),
  ].filter((name, position) => position < MOST_TOTALS || name === resource);

  const mapCard = card(
    "map",
    "Nodes",
    h(
      "div",
      { class: "controls" },
      picker("measure", "Shade by", measures, measure),
      measure !== "stranded" && picker("resource", "share of", resourcesToShade(reply), resource),
      picker("order", "Sort by", ["fullest", "name"], order),
      picker("by", "Group by", ["", ...reply.labels], reply.by),
    ),
    measure === "used" &&
      h(
        "p",
        { class: "notice warning" },
        total.usage
          ? "Usage does not decide what fits: the scheduler and the kubelet add up requests."
          : "There is no usage to show: berth has read no NodeMetrics or PodMetrics.",
      ),
    nodes === 0 ? faint("This cluster has no nodes.") : [map, mapLegend()],
  );
  const shownFindings = findings.then((found) => {
    flagNodes(map, found.flagged);
    return [findingsByKind(found), unchecked(found.audit, reply.warnings)];
  });
  const pendingCard = card(
    "pending",
    "Pending pods",
    awaiting(
      "Placing them…",
      pending.then((outcomes) => pendingPods(outcomes, reply.warnings)),
    ),
  );
  return {
    title: "Cluster",
    rest: Promise.allSettled([findings, pending]),
    content: [
      h("h1", {}, `${counted(nodes, "node")} with ${counted(total.pods, "pod")}`),
      reply.warnings.map((warning) =>
        h("p", { class: "notice warning" }, h("span", {}, prose(warning))),
      ),
      h(
        "div",
        { id: "totals" },
        totals.map((name) =>
          h("div", { class: "card" }, resourceBar(comparable, name, { compact: true })),
        ),
      ),
      h(
        "div",
        { class: "columns" },
        h(
          "div",
          { class: "stack" },
          mapCard,
          reply.gpus.length > 0 &&
            h("section", { id: "gpus", class: "card" }, transcript(reply.gpus)),
          nodes <= SHORT_MAP && pendingCard,
        ),
        h(
          "div",
          { class: "stack" },
          card("findings", "Audit", awaiting("Checking the books…", shownFindings)),
          nodes > SHORT_MAP && pendingCard,
        ),
      ),
    ],
  };
}
