// What an answer could not take into account.

import { faint, h, prose } from "./dom.js";
import { count } from "./format.js";

const MOST_SHOWN = 50;

/**
 * @param {Answer} answer
 * @param {string[]} [above] The messages that the view shows already.
 */
export function unchecked(answer, above = []) {
  const gaps = answer.unchecked.filter((gap) => !above.includes(gap.message));
  if (gaps.length === 0) return null;
  return h(
    "div",
    { class: "notice warning unchecked" },
    h("p", {}, h("b", {}, "Not checked")),
    gaps.slice(0, MOST_SHOWN).map((gap) => h("p", {}, `${gap.kind}: `, prose(gap.message))),
    gaps.length > MOST_SHOWN &&
      faint(
        prose(`and ${count(gaps.length - MOST_SHOWN)} more: \`berth audit -o wide\` lists all.`),
      ),
  );
}
