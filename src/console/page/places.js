// Remembers the scroll and the focus of each entry in the history, for Back and Forward.

/** @type {Map<number, {top: number, focused: string | undefined}>} */
const places = new Map();

/** Each entry gets a number when it is first seen. */
function entry() {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  return /** @type {number} */ (history.state);
}

history.scrollRestoration = "manual";
let current = entry();
let focused = "";
// By the time that the address has changed, the browser may have moved the focus.
addEventListener("focusin", ({ target }) => {
  if (target instanceof Element) focused = target.id;
});

/** Call it when the address has changed, while the old view is still there. */
export function notePlace() {
  places.set(current, { top: scrollY, focused });
  current = entry();
}

/**
 * @param {View} view That of the present entry.
 * @returns {Promise<boolean>} Whether the reader has been there before.
 */
export async function returnToPlace(view) {
  const wanted = current;
  const place = places.get(wanted);
  if (!place) return false;
  await view.rest;
  await new Promise(requestAnimationFrame);
  if (wanted !== current) return true;
  document.getElementById(place.focused || "view")?.focus({ preventScroll: true });
  scrollTo(0, place.top);
  return true;
}
