// What becomes of pods that have no node yet.

import { badge, faint, h, prose } from "./dom.js";
import { count, counted } from "./format.js";

const MOST_CAUSES = 5;
const MOST_OWNERS = 3;

/**
 * What stops the pod. Null if it will run.
 * @param {Outcome} pod
 */
export function troubleBadge({ node, status, starts }) {
  if (!node) return badge(status, "error");
  return starts === false ? badge(`will not start on ${node}`, "error") : null;
}

/** @param {RootCause} cause */
function causeRow({ message, pods, details, owners }) {
  const names = Object.keys(owners);
  const more = names.length > MOST_OWNERS ? ` and ${count(names.length - MOST_OWNERS)} more` : "";
  const detail = details.join("; ");
  return h(
    "li",
    {},
    h("p", { class: "line" }, h("b", {}, message), badge(counted(pods, "pod"), "error")),
    detail && h("p", { class: "clamped", title: detail }, detail),
    faint(names.slice(0, MOST_OWNERS).join(", ") + more),
  );
}

/** @param {RootCause[]} causes */
export function rootCauses(causes) {
  if (causes.length === 0) return null;
  const rest = causes.length - MOST_CAUSES;
  return [
    h("ul", { class: "rows causes" }, causes.slice(0, MOST_CAUSES).map(causeRow)),
    rest > 0 && faint(prose(`and ${counted(rest, "other cause")}: \`berth schedule\` lists all.`)),
  ];
}
