// The view of one node.

import { link, setOption } from "./address.js";
import { ask } from "./api.js";
import { resourceBar } from "./bar.js";
import { awaiting, badge, card, faint, h, table } from "./dom.js";
import { ownFindings } from "./findings.js";
import { counted, describe, quantity, resourcesOf } from "./format.js";
import { unchecked } from "./unchecked.js";

/** @param {NodeDetails} node */
function stateBadges({ conditions, unschedulable, taints }) {
  const troubles = Object.entries(conditions).filter(
    ([type, status]) => status !== (type === "Ready" ? "True" : "False"),
  );
  return [
    conditions.Ready === "True" && badge("Ready", "good"),
    troubles.map(([type, status]) => badge(`${type}=${status}`, "error")),
    unschedulable && badge("cordoned", "warning"),
    taints.map((taint) => badge(taint)),
  ];
}

/** @param {Resident[]} residents */
function residentsTable(residents) {
  if (residents.length === 0) return faint("No pod holds room here.");
  const measured = residents.some((resident) => resident.usage);
  const pair = (/** @type {Amounts | null} */ amounts) =>
    ["cpu", "memory"].map((name) => (amounts?.[name] ? quantity(name, amounts[name]) : "–"));
  const headings = [">Order", "Pod", "QoS class", "State", ">Priority", ">CPU", ">Memory"];
  headings.push(">CPU limit", ">Memory limit", ...(measured ? [">CPU used", ">Memory used"] : []));
  const rows = residents.map((resident) => [
    String(resident.evictionRank ?? "never"),
    link("pod", resident.pod),
    resident.qosClass,
    resident.state.startsWith("Terminating") ? badge(resident.state, "warning") : resident.state,
    String(resident.priority),
    ...pair(resident.requests),
    ...pair(resident.limits),
    ...(measured ? pair(resident.usage) : []),
  ]);
  return [
    table(headings, rows),
    !measured &&
      faint("Without PodMetrics, the order assumes that each pod uses all that its limit allows."),
  ];
}

/** @param {Replies["drain"]} reply */
function drainPreview({ drain }) {
  const { summary, moves, blockedBy, staying } = drain;
  const succeeds = blockedBy.length === 0 && moves.every((move) => move.to);
  const rows = [
    ...blockedBy.map(({ pod, reason }) => [link("pod", pod), badge("blocks", "error"), reason]),
    ...moves.map(({ pod, to, message, unsupported, preemptedBy }) => [
      link("pod", pod),
      to ? link("node", to) : badge(unsupported ? "unsupported" : "stranded", "error"),
      [preemptedBy && `preempted by ${preemptedBy}`, message].filter(Boolean).join("; "),
    ]),
  ];
  return [
    h("p", { class: `notice ${succeeds ? "good" : "error"}` }, summary),
    unchecked(drain),
    rows.length > 0 && table(["Pod", "Goes to", "Remark"], rows),
    staying > 0 && faint(`${counted(staying, "DaemonSet or static pod")} will stay.`),
    faint("This is a preview. The console changes nothing."),
  ];
}

/**
 * @param {string} name
 * @param {URLSearchParams} options
 * @returns {Promise<View>}
 */
export async function nodeView(name, options) {
  const { books, audit } = await ask("node", { name });
  const [node] = books.nodes;
  const drain = options.get("preview") === "drain" ? ask("drain", { name }) : undefined;
  const button = h(
    "button",
    { id: "preview", type: "button", "aria-expanded": String(Boolean(drain)) },
    drain ? "Close the preview" : "Preview drain",
  );
  button.addEventListener("click", () => setOption("preview", drain ? null : "drain"));

  const gap = audit.findings.find((finding) => finding.kind === "KubeletDisagrees")?.amounts ?? {};
  const room =
    resourcesOf(node.largestPod).length > 0
      ? `By the books, the largest that still fits: ${describe(node.largestPod)}.`
      : "It has no place for another.";
  return {
    title: node.name,
    rest: Promise.allSettled([drain]),
    content: [
      h("div", { class: "title" }, h("h1", {}, node.name), stateBadges(node), button),
      h("p", { class: "lead" }, `It holds ${counted(node.pods, "pod")}. ${room}`),
      drain && card("drain", "If it were drained", awaiting("Trying…", drain.then(drainPreview))),
      !drain && unchecked(books),
      ownFindings(audit.findings),
      card(
        "resources",
        "Resources",
        resourcesOf(node.capacity, node.allocatable, node.requested).map((resource) =>
          resourceBar(node, resource, { unexplained: gap[resource] }),
        ),
      ),
      card(
        "residents",
        "Pods, in the order of eviction for memory",
        residentsTable(node.residents),
      ),
      card(
        "labels",
        "Labels",
        h(
          "p",
          { class: "line" },
          Object.entries(node.labels).map((label) => badge(label.join("="))),
        ),
      ),
    ],
  };
}
