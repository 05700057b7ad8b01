// What a running scheduler has decided about a pod.

import { link } from "./address.js";
import { card, faint, table } from "./dom.js";
import { count, moment } from "./format.js";

const MOST_DECISIONS = 20;

/** @param {Replies["journal"]} reply */
export function journal({ decisions }) {
  const rows = decisions
    .slice(-MOST_DECISIONS)
    .reverse()
    .map(({ time, status, node, message, victims = [] }) => [
      moment(time),
      status,
      node && link("node", node),
      victims.length > 0 ? `Preempts ${victims.join(", ")}` : message,
    ]);
  return card(
    "journal",
    "What the scheduler has decided, the latest first",
    rows.length > 0
      ? table(["Time", "Outcome", "Node", "Message"], rows)
      : faint("Nothing lately."),
    decisions.length > rows.length && faint(`and ${count(decisions.length - rows.length)} earlier`),
  );
}
