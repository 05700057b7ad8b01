// The audit's findings.

import { linked } from "./answer.js";
import { badge, faint, h, prose } from "./dom.js";
import { count, moment } from "./format.js";

/** The kinds that the reader has opened or closed, so that a live refresh leaves them so. */
const toggled = /** @type {Map<string, boolean>} */ (new Map());

/** @param {Finding} finding */
function heading({ kind, severity }) {
  return [badge(severity === "info" ? "note" : severity, severity), h("b", {}, kind)];
}

/** @param {Audited} reply */
function withLinks({ audit, linked: texts }) {
  return audit.findings.map((finding, i) => ({
    ...finding,
    subject: linked(texts[i]?.object ?? []),
    account: linked(texts[i]?.message ?? []),
  }));
}

/**
 * The findings about the object whose view this is.
 * @param {Audited} reply
 */
export function ownFindings(reply) {
  return withLinks(reply).map((finding) =>
    h(
      "article",
      { class: `notice finding ${finding.severity}` },
      h(
        "p",
        { class: "line" },
        heading(finding),
        finding.past && badge("in the past"),
        finding.time && h("span", { class: "faint" }, moment(finding.time)),
      ),
      h("p", {}, finding.account),
      faint(prose(finding.advice)),
    ),
  );
}

/** @param {Replies["findings"]} reply */
export function findingsByKind(reply) {
  const findings = withLinks(reply);
  if (findings.length === 0) return faint("The books agree: no findings.");
  return Object.entries(reply.counts).map(([kind, total], position) => {
    const alike = findings.filter((finding) => finding.kind === kind);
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
      alike.map((finding) => h("p", {}, finding.subject, ": ", finding.account)),
      total > alike.length &&
        faint(prose(`and ${count(total - alike.length)} more: \`berth audit\` lists all.`)),
      [...new Set(alike.map((finding) => finding.advice))].map((advice) => faint(prose(advice))),
    );
    summary.addEventListener("click", () => toggled.set(kind, !details.open));
    return details;
  });
}
