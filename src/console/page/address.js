// The part of the address after "#" says all that a view shows, so that it can be shared.

import { h } from "./dom.js";

export function currentAddress() {
  const [path = "", query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view = "", ...name] = path.split("/");
  return { view, encodedName: name.join("/"), options: new URLSearchParams(query) };
}

/**
 * @param {Link["view"]} view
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
 * @param {Link["view"]} view
 * @param {string} name
 */
export function link(view, name) {
  return h("a", { href: addressOf(view, name), id: `${view}:${name}` }, name);
}

/**
 * @param {URLSearchParams} options
 * @param {string} flag
 */
export function isSet(options, flag) {
  return (options.get(flag) ?? "false") !== "false";
}

/**
 * A checkbox for an option that is either in the address or not.
 * @param {string} option
 * @param {Content} label
 */
export function toggle(option, label) {
  const checked = isSet(currentAddress().options, option) && "";
  const box = h("input", { id: `option:${option}`, type: "checkbox", checked });
  box.addEventListener("change", () => setOption(option, box.checked ? "" : null));
  return h("label", { class: "line" }, box, label);
}
