// Builds elements. Nothing here, or anywhere in the page, parses text as markup.

import { describeError } from "./api.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | false | undefined>} [attributes]
 * @param {Content[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") element.setAttribute(name, value);
  }
  append(element, children);
  return element;
}

/**
 * @param {ParentNode} parent
 * @param {Content} content
 */
function append(parent, content) {
  if (Array.isArray(content)) for (const each of content) append(parent, each);
  else if (content) parent.append(typeof content === "string" ? printable(content) : content);
}

/**
 * Spells out the characters that would turn the text after them around.
 * @param {string} text
 */
function printable(text) {
  const spell = (/** @type {string} */ control) =>
    `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\p{Bidi_Control}/gu, spell);
}

/**
 * Replaces the children. The element with the focus hands it on to its successor of the same id,
 * and tables stay scrolled as they were.
 * @param {Element} parent
 * @param {Content} content
 */
export function fill(parent, content) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  const scrollers = () => [...parent.querySelectorAll(".scroller")];
  const offsets = scrollers().map((each) => each.scrollLeft);
  const fresh = document.createDocumentFragment();
  append(fresh, content);
  parent.replaceChildren(fresh);
  if (offsets.some(Boolean)) scrollers().forEach((each, i) => (each.scrollLeft = offsets[i] ?? 0));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {string} id Of an element of index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A place that says what it waits for, and then shows the content or why there is none.
 * @param {Content} text
 * @param {Promise<Content>} content
 */
export function awaiting(text, content) {
  const place = h(
    "div",
    { class: "stack", "aria-busy": "true" },
    h("p", { class: "waiting" }, text),
  );
  content
    .catch((error) => h("div", { class: "notice error" }, h("p", {}, prose(describeError(error)))))
    .then((result) => {
      fill(place, result);
      place.removeAttribute("aria-busy");
    });
  return place;
}

/**
 * @param {string} id
 * @param {Content} title
 * @param {Content[]} children
 */
export function card(id, title, ...children) {
  return h("section", { id, class: "card" }, h("h2", {}, title), children);
}

/** @param {Content[]} children */
export function faint(...children) {
  return h("p", { class: "faint" }, children);
}

/** @param {string} text In which backquotes set off a command, as in berth's messages. */
export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

/**
 * @param {string} text
 * @param {"error" | "warning" | "info" | "good" | "plain"} [tone]
 */
export function badge(text, tone = "plain") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * A column with nothing in it is left out. On a narrow screen, a row of many columns is a block.
 * @param {string[]} headings One that starts with ">" is of a column of numbers.
 * @param {Content[][]} rows
 */
export function table(headings, rows) {
  const kinds = headings.map((heading, i) => ({
    class: heading.startsWith(">") && "number",
    hidden: !rows.some((row) => row[i]) && "",
    "data-heading": heading.replace(/^>/, ""),
  }));
  const head = headings.map((_, i) => h("th", kinds[i], kinds[i]?.["data-heading"]));
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell, i) => h("td", kinds[i], cell)),
    ),
  );
  return h(
    "div",
    { class: "scroller" },
    h(
      "table",
      { class: kinds.filter((kind) => kind.hidden === false).length > 2 && "broad" },
      h("thead", {}, h("tr", {}, head)),
      h("tbody", {}, body),
    ),
  );
}

/**
 * Sets a length along an axis, which never overruns it.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {"width" | "left"} property
 * @param {number} share
 */
export function scaled(element, property, share) {
  element.style[property] = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
  return element;
}
