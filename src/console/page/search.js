// The search box in the header, and the view of all that it finds.

import { addressOf, link } from "./address.js";
import { ask, describeError } from "./api.js";
import { badge, byId, card, faint, fill, h } from "./dom.js";
import { count, counted } from "./format.js";

const IN_BOX = 8;
const IN_VIEW = 100;

const input = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("matches");
let position = 0;
/** Settles when the list is that of the text in the box. */
let lookup = Promise.resolve();

/** @param {number} wanted */
function highlight(wanted) {
  const options = [...list.querySelectorAll("a")];
  position = options.length > 0 ? (wanted + options.length) % options.length : 0;
  options.forEach((option, i) => option.setAttribute("aria-selected", String(i === position)));
  input.setAttribute("aria-activedescendant", options[position]?.id ?? "");
}

/** @param {Content} content Null closes the list. */
function show(content) {
  fill(list, content);
  list.hidden = content === null;
  input.setAttribute("aria-expanded", String(!list.hidden));
  highlight(0);
}

/**
 * @param {string} name
 * @param {number} from
 */
function addressOfMatches(name, from) {
  return `#/search?${new URLSearchParams({ name, from: String(from) })}`;
}

/**
 * @param {string} text
 * @param {Replies["search"]} reply
 */
function matches(text, { nodes, pods }) {
  const option = (/** @type {"node" | "pod"} */ view, /** @type {string} */ name) =>
    h(
      "a",
      { id: `match:${view}:${name}`, role: "option", href: addressOf(view, name), tabindex: "-1" },
      badge(view),
      name,
    );
  const more = nodes.total + pods.total - nodes.names.length - pods.names.length;
  return [
    nodes.names.map((name) => option("node", name)),
    pods.names.map((name) => option("pod", name)),
    nodes.total + pods.total === 0 && faint("No node or pod has that in its name."),
    more > 0 &&
      h(
        "a",
        { id: "match:all", role: "option", href: addressOfMatches(text, 0), tabindex: "-1" },
        `Show all ${count(nodes.total + pods.total)}`,
      ),
  ];
}

async function look() {
  const typed = input.value;
  const name = typed.trim().toLowerCase();
  if (!name) return show(null);
  const content = await ask("search", { name, most: String(IN_BOX) }).then(
    (reply) => matches(name, reply),
    (error) => faint(describeError(error)),
  );
  if (input.value === typed) show(content);
}

function close() {
  input.value = "";
  show(null);
}

/** @param {KeyboardEvent} event */
function steer(event) {
  if (event.key === "ArrowDown") highlight(position + 1);
  else if (event.key === "ArrowUp") highlight(position - 1);
  else if (event.key === "Enter") lookup.then(() => list.querySelectorAll("a")[position]?.click());
  else if (event.key === "Escape") input.blur();
  else return;
  event.preventDefault();
}

/**
 * @param {URLSearchParams} options
 * @returns {Promise<View>}
 */
export async function searchView(options) {
  const name = options.get("name") ?? "";
  const from = Math.max(Math.floor(Number(options.get("from"))) || 0, 0);
  const { nodes, pods } = await ask("search", { name, from: String(from), most: String(IN_VIEW) });
  const part = (/** @type {"node" | "pod"} */ view, /** @type {Matches} */ { total, names }) =>
    names.length > 0 &&
    card(
      `${view}s`,
      `${count(from + 1)} to ${count(from + names.length)} of ${counted(total, view)}`,
      h(
        "ul",
        { class: "rows" },
        names.map((each) => h("li", {}, link(view, each))),
      ),
    );
  const turn = (/** @type {string} */ text, /** @type {number} */ to) =>
    h("a", { id: text.toLowerCase(), href: addressOfMatches(name, Math.max(to, 0)) }, text);
  return {
    title: name,
    content: [
      h("h1", {}, `Names with “${name}”`),
      h(
        "p",
        { class: "line" },
        from > 0 && turn("Previous", from - IN_VIEW),
        from + IN_VIEW < Math.max(nodes.total, pods.total) && turn("Next", from + IN_VIEW),
      ),
      part("node", nodes),
      part("pod", pods),
    ],
  };
}

export function startSearch() {
  input.addEventListener("input", () => (lookup = look()));
  input.addEventListener("keydown", steer);
  input.addEventListener("blur", close);
  // The box keeps the focus, or the list would be gone before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => input.blur());
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
    if (event.key !== "/" || isTyping) return;
    event.preventDefault();
    input.focus();
  });
}
