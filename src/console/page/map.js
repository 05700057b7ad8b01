// Every node as a tile, shaded by a share of its allocatable on a scale that never changes.

import { addressOf } from "./address.js";
import { h, scaled } from "./dom.js";
import { count, counted, percent, quantity, requested } from "./format.js";

/** @typedef {{resource: string, measure: "requested" | "used"}} Shading */

const STEPS = [0.25, 0.5, 0.75, 0.9, 1];

/**
 * @param {Tile} books
 * @param {Shading} shading
 * @returns {{amount?: number, share?: number, text: string}} Unknown is not the same as 0.
 */
function reading(books, { resource, measure }) {
  const amount = measure === "used" ? books.usage?.[resource] : requested(books, resource);
  const allocatable = books.allocatable[resource] ?? 0;
  if (!allocatable && !amount) return { text: `no ${resource}` };
  if (amount === undefined) return { text: "no metrics" };
  const text = [amount, allocatable]
    .map((each) => quantity(resource, each, allocatable))
    .join(" of ");
  return { amount, share: amount / allocatable, text };
}

/**
 * A group's usage counts against the allocatable of only those nodes that have metrics.
 * @param {Group} group
 * @param {Shading} shading
 */
function groupSummary({ nodes }, shading) {
  const known = nodes.filter((node) => reading(node, shading).amount !== undefined);
  const sum = (/** @type {(node: Tile) => number | undefined} */ of) =>
    known.reduce((total, node) => total + (of(node) ?? 0), 0);
  const share =
    sum((node) => reading(node, shading).amount) /
    sum((node) => node.allocatable[shading.resource]);
  const all = counted(nodes.length, "node");
  if (known.length === 0) return all;
  const some = known.length < nodes.length ? ` on ${count(known.length)} of them` : "";
  return `${all} · ${percent(share)} ${shading.measure}${some}`;
}

/** @param {number | undefined} share */
function shade(share) {
  if (share === undefined) return "shade-none";
  return share > 1 ? "shade-over" : `shade-${STEPS.findIndex((step) => share <= step)}`;
}

/**
 * @param {Tile} node
 * @param {Shading} shading
 * @param {boolean} labelled
 */
function tile(node, shading, labelled) {
  const { share, text } = reading(node, shading);
  const state = node.notReady ? "not ready" : node.unschedulable ? "cordoned" : "";
  const amount = share === undefined ? text : `${percent(share)} ${shading.measure}, ${text}`;
  return h(
    "a",
    {
      id: `tile:${node.name}`,
      class: `tile ${shade(share)}${state && " closed"}`,
      href: addressOf("node", node.name),
      title: `${node.name}: ${amount}${state && `, ${state}`}`,
      tabindex: "-1",
    },
    labelled && [
      h("span", { class: "name" }, node.name),
      h("b", {}, percent(share ?? NaN)),
      h("span", { class: "amount" }, state || text),
      h("span", { class: "meter" }, scaled(h("span"), "width", share ?? 0)),
    ],
  );
}

/**
 * The map is one stop for Tab. The arrow keys, Home and End move within it.
 * @param {HTMLElement} map
 */
function steerByKeys(map) {
  const tiles = [...map.querySelectorAll("a")];
  let stop = tiles[0];
  stop?.setAttribute("tabindex", "0");
  map.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLAnchorElement)) return;
    stop?.setAttribute("tabindex", "-1");
    stop = target;
    stop.setAttribute("tabindex", "0");
  });
  map.addEventListener("keydown", (event) => {
    const from = stop;
    if (!from || event.altKey) return;
    const at = tiles.indexOf(from);
    const inColumn = (/** @type {HTMLElement} */ other) => other.offsetLeft === from.offsetLeft;
    /** @type {Record<string, () => HTMLElement | undefined>} */
    const moves = {
      ArrowLeft: () => tiles[at - 1],
      ArrowRight: () => tiles[at + 1],
      ArrowUp: () => tiles.slice(0, at).findLast(inColumn),
      ArrowDown: () => tiles.slice(at + 1).find(inColumn),
      Home: () => tiles[0],
      End: () => tiles.at(-1),
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    move()?.focus();
  });
}

/**
 * @param {Replies["map"]} reply
 * @param {Shading} shading
 */
export function nodeMap({ by, groups }, shading) {
  const total = groups.reduce((sum, group) => sum + group.nodes.length, 0);
  const size = total <= 60 ? "large" : total <= 800 ? "medium" : "small";
  const sections = groups.map((group) => [
    by &&
      h(
        "h3",
        {},
        group.name || "Without a value",
        h("span", { class: "faint" }, groupSummary(group, shading)),
      ),
    h(
      "div",
      { class: "tiles" },
      group.nodes.map((node) => tile(node, shading, size === "large")),
    ),
  ]);
  const map = h("div", { class: `map ${size}` }, sections);
  steerByKeys(map);
  return map;
}

/**
 * @param {HTMLElement} map
 * @param {Replies["findings"]["flagged"]} flagged
 */
export function flagNodes(map, flagged) {
  const kinds = new Map(flagged.map(({ node, kind }) => [`tile:${node}`, kind]));
  for (const element of map.querySelectorAll("a")) {
    if (!kinds.has(element.id)) continue;
    element.classList.add("flagged");
    element.title += `. ${kinds.get(element.id)}`;
  }
}

export function mapLegend() {
  const entry = (/** @type {string} */ look, /** @type {string} */ text) =>
    h("li", {}, h("span", { class: `swatch ${look}` }), text);
  return h(
    "ul",
    { class: "legend" },
    STEPS.map((step) => entry(shade(step), `≤ ${percent(step)}`)),
    entry("shade-over", "over allocatable"),
    entry("shade-none", "no figure"),
    entry("shade-0 closed", "cordoned or not ready"),
    entry("shade-0 flagged", "has a finding"),
  );
}
