// The audit's findings.

import { linkToObject } from "./address.js";
import { badge, faint, h, prose } from "./dom.js";
import { count } from "./format.js";

/** The kinds that the reader has opened or closed, so that a live refresh leaves them so. */
const toggled = /** @type {Map<string, boolean>} */ (new Map());

/** @param {Finding} finding */
function heading({ kind, severity }) {
  return [badge(severity === "info" ? "note" : severity, severity), h("b", {}, kind)];
}

/**
 * The findings about the object whose view this is.
 * @param {Finding[]} findings
 */
export function ownFindings(findings) {
  return findings.map((finding) =>
    h(
      "article",
      { class: `notice finding ${finding.severity}` },
      h("p", { class: "line" }, heading(finding)),
      h("p", {}, finding.message),
      faint(prose(finding.advice)),
    ),
  );
}

/** @param {Replies["findings"]} reply */
export function findingsByKind({ audit, counts }) {
  if (audit.findings.length === 0) return faint("The books agree: no findings.");
  return Object.entries(counts).map(([kind, total], position) => {
    const alike = audit.findings.filter((finding) => finding.kind === kind);
    const open = toggled.get(kind) ?? (position === 0 && total <= 3);
    const summary = h(
      "summary",
      { id: `kind:${kind}`, class: "line" },
      alike[0] && heading(alike[0]),
      h("span", { class: "tally" }, count(total)),
    );
    const details = h(
      "details",
      { class: "finding", open: open && "" },
      summary,
      alike.map((finding) => h("p", {}, linkToObject(finding.object), ": ", finding.message)),
      total > alike.length &&
        faint(prose(`and ${count(total - alike.length)} more: \`berth audit\` lists all.`)),
      [...new Set(alike.map((finding) => finding.advice))].map((advice) => faint(prose(advice))),
    );
    summary.addEventListener("click", () => toggled.set(kind, !details.open));
    return details;
  });
}
