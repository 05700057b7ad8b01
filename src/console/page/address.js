// The part of the address after "#" says all that a view shows, so that it can be shared.

import { h } from "./dom.js";

export function currentAddress() {
  const [path = "", query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view = "", ...name] = path.split("/");
  return { view, encodedName: name.join("/"), options: new URLSearchParams(query) };
}

/**
 * @param {"node" | "pod"} view
 * @param {string} name
 */
export function addressOf(view, name) {
  return `#/${view}/${name.split("/").map(encodeURIComponent).join("/")}`;
}

/**
 * Stays on the view.
 * @param {string} name
 * @param {string | null} value Null takes the option away.
 */
export function setOption(name, value) {
  const { options } = currentAddress();
  if (value === null) options.delete(name);
  else options.set(name, value);
  location.hash = (location.hash.split("?")[0] || "#/") + (options.size ? `?${options}` : "");
}

/**
 * @param {"node" | "pod"} view
 * @param {string} name
 */
export function link(view, name) {
  return h("a", { href: addressOf(view, name), id: `${view}:${name}` }, name);
}

/** @param {string} object As in a finding: node/NAME, pod/NAMESPACE/NAME, or one without a view. */
export function linkToObject(object) {
  const [kind, ...name] = object.split("/");
  return kind === "node" || kind === "pod" ? link(kind, name.join("/")) : object;
}
