// Draws what a command prints for a person: its words and tables, and nothing of the page's own.

import { link } from "./address.js";
import { h, prose, scaled, table } from "./dom.js";

/** @param {Words} words */
export function linked(words) {
  return words.map((each) => (typeof each === "string" ? prose(each) : link(each.view, each.name)));
}

/** @param {Toned["tone"]} tone */
function classOf(tone) {
  return tone === "faint" ? tone : tone !== "plain" && tone !== "strong" && `toned ${tone}`;
}

/** @param {Toned} toned */
function phrase({ text, tone }) {
  return (
    text.length > 0 && h(tone === "strong" ? "b" : "span", { class: classOf(tone) }, linked(text))
  );
}

/**
 * Each count gets a bar, on one scale for its column. The first column names or numbers the rows.
 * @param {string[]} headings
 * @param {Toned[][]} rows
 */
function gauged(headings, rows) {
  const valueOf = (/** @type {Toned | undefined} */ cell) => Number(cell?.text[0]);
  const most = headings.map((heading, i) =>
    i > 0 && heading.startsWith(">")
      ? rows.reduce((top, row) => Math.max(top, valueOf(row[i])), 0)
      : 0,
  );
  return rows.map((row) =>
    row.map((cell, i) => {
      if (!most[i]) return phrase(cell);
      const part = scaled(
        h("span", { class: `part ${classOf(cell.tone) || ""}` }),
        "width",
        valueOf(cell) / most[i],
      );
      return h("span", { class: "gauged" }, phrase(cell), h("span", { class: "bar" }, part));
    }),
  );
}

/**
 * @param {Block[]} blocks
 * @param {boolean} [withBars]
 */
export function transcript(blocks, withBars = false) {
  return blocks.map((block) => {
    if ("heading" in block) return h("h2", {}, block.heading);
    if ("text" in block) return h("p", { class: block.indented && "indented" }, phrase(block));
    const { headings, rows } = block;
    return table(headings, withBars ? gauged(headings, rows) : rows.map((row) => row.map(phrase)));
  });
}

/**
 * The verdict is the first sentence, with the troubles and their reasons that follow it. A yes with
 * something unchecked is not drawn as a plain one.
 * @param {Answered["answer"]} answer
 * @param {boolean} [withBars]
 */
export function answerOf({ yes, blocks }, withBars) {
  const isDoubted = blocks.some((block) => "heading" in block && block.heading === "Not checked");
  const tone = !yes ? "error" : isDoubted ? "warning" : "good";
  const end = blocks.findIndex(
    (block, i) => i > 0 && !("text" in block && (block.tone === "error" || block.indented)),
  );
  return [
    h("div", { id: "verdict", class: `notice ${tone}` }, transcript(blocks.slice(0, end))),
    transcript(blocks.slice(end), withBars),
  ];
}
