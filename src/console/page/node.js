// The view of one node.

import { link, setOption, toggle } from "./address.js";
import { answerOf, transcript } from "./answer.js";
import { ask } from "./api.js";
import { resourceBar } from "./bar.js";
import { awaiting, badge, card, faint, h, table } from "./dom.js";
import { ownFindings } from "./findings.js";
import { counted, describe, quantity, resourcesOf } from "./format.js";
import { unchecked } from "./unchecked.js";

/**
 * The status that is healthy. Any agent may add a condition, so it is unknown for some.
 * @param {string} type
 */
function healthyStatus(type) {
  if (/(Ready|Healthy)$/.test(type) && !/(Not|Un)(Ready|Healthy)$/.test(type)) return "True";
  const isTrouble = /(Pressure|Unavailable|Problem|Deadlock|Unhealthy|Restart)$|^Readonly/;
  return isTrouble.test(type) ? "False" : undefined;
}

/** @param {NodeDetails} node */
function stateBadges({ conditions, unschedulable, taints }) {
  const notable = Object.entries(conditions).filter(
    ([type, status]) => status !== healthyStatus(type),
  );
  const isSick = notable.some(([type]) => healthyStatus(type));
  return [
    conditions.Ready === "True" && badge("Ready", isSick ? "plain" : "good"),
    notable.map(([type, status]) =>
      badge(`${type}=${status}`, healthyStatus(type) ? "error" : "plain"),
    ),
    unschedulable && badge("cordoned", "warning"),
    taints.map((taint) => badge(taint)),
  ];
}

/**
 * Which containers make up the requests.
 * @param {Resident} resident
 */
function sources({ requestsSetBy }) {
  const entries = Object.entries(requestsSetBy).filter(([, source]) => source);
  const isSame = new Set(entries.map(([, source]) => source)).size === 1;
  return isSame ? entries[0]?.[1] : entries.map((entry) => entry.join(": ")).join(", ");
}

/** @param {Resident[]} residents */
function residentsTable(residents) {
  if (residents.length === 0) return faint("No pod holds room here.");
  const measured = residents.some((resident) => resident.usage);
  const amounts = (/** @type {Amounts | null} */ of, names = ["cpu", "memory"]) =>
    names.map((name) => (of?.[name] ? quantity(name, of[name]) : "–"));
  const others = resourcesOf(...residents.map((resident) => resident.requests)).filter(
    (name) => name !== "cpu" && name !== "memory",
  );
  const headings = [">Order", "Pod", "QoS class", "State", ">Priority", ">CPU", ">Memory"];
  headings.push(...others.map((name) => `>${name}`), ">CPU limit", ">Memory limit");
  headings.push(...(measured ? [">CPU used", ">Memory used"] : []), "Set by");
  const rows = residents.map((resident) => [
    String(resident.evictionRank ?? "never"),
    link("pod", resident.pod),
    resident.qosClass,
    resident.state.startsWith("Terminating") ? badge(resident.state, "warning") : resident.state,
    String(resident.priority),
    ...amounts(resident.requests),
    ...amounts(resident.requests, others),
    ...amounts(resident.limits),
    ...(measured ? amounts(resident.usage) : []),
    sources(resident),
  ]);
  return [
    table(headings, rows),
    !measured &&
      faint("Without PodMetrics, the order assumes that each pod uses all that its limit allows."),
  ];
}

/** @param {Promise<Replies["drain"]>} reply */
function drainPreview(reply) {
  return card(
    "drain",
    "If it were drained",
    h(
      "p",
      { class: "controls" },
      toggle("force", h("code", {}, "--force")),
      toggle("delete-emptydir-data", h("code", {}, "--delete-emptydir-data")),
      toggle("wide", h("code", {}, "-o wide")),
    ),
    awaiting(
      "Trying…",
      reply.then(({ answer }) => answerOf(answer)),
    ),
    faint("This is a preview. The console changes nothing."),
  );
}

/**
 * @param {string} name
 * @param {URLSearchParams} options
 * @returns {Promise<View>}
 */
export async function nodeView(name, options) {
  const reply = await ask("node", { name });
  const { books, audit, held, devices } = reply;
  const [node] = books.nodes;
  const drain =
    options.get("preview") === "drain"
      ? ask("drain", { ...Object.fromEntries(options), name })
      : undefined;
  const button = h(
    "button",
    { id: "preview", type: "button", "aria-expanded": String(Boolean(drain)) },
    drain ? "Close the preview" : "Preview drain",
  );
  button.addEventListener("click", () => setOption("preview", drain ? null : "drain"));

  const gap =
    audit.findings.find(({ kind, past }) => kind === "KubeletDisagrees" && !past)?.amounts ?? {};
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
      drain && drainPreview(drain),
      !drain && unchecked(books),
      ownFindings(reply),
      resourcesOf(held).length > 0 &&
        h(
          "p",
          { id: "held", class: "notice warning" },
          `The scheduler holds back ${describe(held)} here, which the kubelet counted when it rejected a pod.`,
        ),
      card(
        "resources",
        "Resources",
        resourcesOf(node.capacity, node.allocatable, node.requested).map((resource) =>
          resourceBar(node, resource, {
            unexplained: Math.max((gap[resource] ?? 0) - (held[resource] ?? 0), 0),
            withheld: held[resource],
          }),
        ),
      ),
      devices.length > 0 && h("section", { id: "devices", class: "card" }, transcript(devices)),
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
