// Every node as a tile, shaded by a share of its allocatable on a scale that never changes.

import { addressOf, link } from "./address.js";
import { fill, h, scaled, table } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { reading } from "./shading.js";

const STEPS = [0.25, 0.5, 0.75, 0.9, 1];
/** With more nodes than this, a tile has no room for words. */
const MOST_LABELLED = 60;
const MOST_RANKED = 5;
/** So many letters at the end of a name are never cut, as they tell a pool's nodes apart. */
const TAIL = 10;

/**
 * @param {Group} group
 * @param {Shading} shading
 */
function groupHeading(group, shading) {
  const { share, text } = reading(group, shading);
  const title = group.name === "(empty)" ? "With the label" : group.name || "Without the label";
  const isPartial = shading.measure === "used" && group.meteredNodes < group.nodes.length;
  const some = isPartial ? ` on ${count(group.meteredNodes)} of them` : "";
  const figures =
    share === undefined ? "" : ` · ${percent(share)} ${shading.measure}${some}, ${text}`;
  return h(
    "h3",
    {},
    title,
    h("span", { class: "faint" }, counted(group.nodes.length, "node") + figures),
  );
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
  const amount = !Number.isFinite(share)
    ? text
    : `${percent(share ?? 0)} ${shading.measure}, ${text}`;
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
      h(
        "span",
        { class: "name" },
        h("span", {}, node.name.slice(0, -TAIL)),
        node.name.slice(-TAIL),
      ),
      h(
        "span",
        { class: "line" },
        h("b", {}, share === Infinity ? "over" : percent(share ?? NaN)),
        state,
      ),
      h("span", { class: "amount" }, text),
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
 * Those without a figure come last.
 * @param {Tile[]} nodes
 * @param {Shading} shading
 */
function fullestFirst(nodes, shading) {
  return nodes
    .map((node) => ({
      node,
      share: Math.min(reading(node, shading).share ?? -1, Number.MAX_VALUE),
    }))
    .sort((a, b) => b.share - a.share)
    .map(({ node }) => node);
}

/**
 * @param {Tile[]} nodes
 * @param {Shading} shading
 */
function extremes(nodes, shading) {
  const known = nodes.filter((node) => reading(node, shading).share !== undefined);
  const ranked = fullestFirst(known, shading);
  const list = (/** @type {string} */ id, /** @type {Tile[]} */ some) => {
    const rows = some.map((node) => {
      const { share = 0, text } = reading(node, shading);
      return [link("node", node.name), [h("b", {}, percent(share)), ` ${text}`]];
    });
    return h("div", { id: id.toLowerCase() }, table([id, `>${shading.measure}`], rows));
  };
  return (
    ranked.length > 0 &&
    h(
      "div",
      { class: "extremes" },
      list("Fullest", ranked.slice(0, MOST_RANKED)),
      list("Emptiest", ranked.slice(-MOST_RANKED).reverse()),
    )
  );
}

/**
 * Names the tile that has the focus or the pointer.
 * @param {HTMLElement} map
 */
function caption(map) {
  const line = h(
    "p",
    { id: "caption", "aria-live": "polite" },
    "Point at a node, or Tab to the map.",
  );
  for (const type of ["focusin", "pointerover"]) {
    map.addEventListener(type, ({ target }) => {
      if (target instanceof HTMLAnchorElement) fill(line, target.title);
    });
  }
  return line;
}

/**
 * @param {Replies["map"]} reply
 * @param {Shading} shading
 * @param {"fullest" | "name"} order
 */
export function nodeMap({ by, groups }, shading, order) {
  const all = groups.flatMap((group) => group.nodes);
  const isLabelled = all.length <= MOST_LABELLED;
  const size = isLabelled ? "large" : all.length <= 800 ? "medium" : "small";
  const sections = groups.map((group) => [
    by && groupHeading(group, shading),
    h(
      "div",
      { class: "tiles" },
      (order === "name" ? group.nodes : fullestFirst(group.nodes, shading)).map((node) =>
        tile(node, shading, isLabelled),
      ),
    ),
  ]);
  const map = h("div", { class: `map ${size}` }, sections);
  steerByKeys(map);
  return h("div", { class: "stack" }, !isLabelled && [extremes(all, shading), caption(map)], map);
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
