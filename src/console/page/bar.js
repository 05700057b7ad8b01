// One resource's books as one bar. Its axis is the capacity, whatever the other amounts are.

import { h, scaled } from "./dom.js";
import { percent, quantity, requested } from "./format.js";

/**
 * @param {Books} books
 * @param {string} resource
 * @param {number} unexplained What the kubelet counted beyond the requests of the visible pods.
 * @param {number} withheld What a running scheduler holds back. It is part of what is requested.
 */
function partsOf(books, resource, unexplained, withheld) {
  const terminating = books.terminating[resource] ?? 0;
  const reserved = (books.capacity[resource] ?? 0) - (books.allocatable[resource] ?? 0);
  // The reserve comes last, so that requests, usage and limits are all measured from the left.
  return {
    requested: requested(books, resource) - terminating - withheld,
    terminating,
    held: withheld,
    unexplained,
    free: Math.max((books.free[resource] ?? 0) - unexplained, 0),
    reserved: Math.max(reserved, 0),
  };
}

/**
 * @param {Books} books
 * @param {string} resource
 * @param {{unexplained?: number, withheld?: number, compact?: boolean}} [options]
 */
export function resourceBar(
  books,
  resource,
  { unexplained = 0, withheld = 0, compact = false } = {},
) {
  const allocatable = books.allocatable[resource] ?? 0;
  const axis = Math.max(books.capacity[resource] ?? 0, allocatable);
  const show = (/** @type {number} */ amount) => quantity(resource, amount);
  const held = requested(books, resource);
  const parts = Object.entries(partsOf(books, resource, unexplained, withheld));
  const marks = Object.entries({
    usage: books.usage?.[resource],
    limits: books.limits[resource] || undefined,
  }).flatMap(([name, amount]) => (amount === undefined ? [] : [{ name, amount }]));

  const segments = parts.map(([name, amount]) =>
    scaled(
      h("span", { class: `part ${name}`, title: `${name} ${show(amount)}` }),
      "width",
      amount / axis,
    ),
  );
  const pins = marks.map(({ name, amount }) => {
    const side = amount > axis / 2 ? "before" : "after";
    const text = `${name} ${show(amount)}${amount > axis ? ", past capacity →" : ""}`;
    return scaled(
      h("span", { class: `pin ${name} ${side}` }, h("span", {}, text)),
      "left",
      amount / axis,
    );
  });
  const entry = (/** @type {string} */ name, /** @type {string} */ text) =>
    h("li", {}, h("span", { class: `swatch part ${name}` }), `${name} `, h("b", {}, text));
  const legend = parts
    .filter(([name, amount]) => amount > 0 || name === "requested" || name === "free")
    .map(([name, amount]) => entry(name, show(amount)));

  const scored = books.scoringRequested[resource] ?? held;
  const remarks = [
    unexplained > 0 && `The books alone leave ${show(books.free[resource] ?? 0)} free.`,
    scored !== held && `Scoring counts ${show(scored)}, with defaults for missing requests.`,
  ];
  return h(
    "figure",
    { class: compact ? "resource compact" : "resource", "data-resource": resource },
    h(
      "figcaption",
      {},
      h("span", { class: "name" }, resource),
      h("b", { class: held > allocatable ? "share over" : "share" }, percent(held / allocatable)),
      h("span", { class: "faint" }, `${show(held)} of ${show(allocatable)} allocatable`),
      held > allocatable && h("b", { class: "over" }, `${show(held - allocatable)} over`),
      unexplained > 0 &&
        h(
          "b",
          { class: "over" },
          `${percent((held + unexplained) / allocatable)} by its kubelet's count`,
        ),
      !compact && h("span", { class: "faint capacity" }, `capacity ${show(axis)}`),
    ),
    h("div", { class: "axis" }, h("div", { class: "bar" }, segments), pins),
    h(
      "ul",
      { class: "legend" },
      legend,
      !compact && remarks.map((text) => text && h("li", {}, text)),
    ),
  );
}
