// The search box in the header.

import { addressOf } from "./address.js";
import { ask, describeError } from "./api.js";
import { badge, byId, faint, fill, h } from "./dom.js";
import { count } from "./format.js";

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

/** @param {Replies["search"]} reply */
function matches({ nodes, pods }) {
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
    more > 0 && faint(`and ${count(more)} more`),
  ];
}

async function look() {
  const typed = input.value;
  const name = typed.trim().toLowerCase();
  if (!name) return show(null);
  const content = await ask("search", { name }).then(matches, (error) =>
    faint(describeError(error)),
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
