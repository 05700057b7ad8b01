// The view of a group of pods that start together.

import { toggle } from "./address.js";
import { answerOf, transcript } from "./answer.js";
import { ask } from "./api.js";
import { card, h } from "./dom.js";

/**
 * @param {string} name
 * @param {URLSearchParams} options
 * @returns {Promise<View>}
 */
export async function groupView(name, options) {
  const { answer, members } = await ask("group", { ...Object.fromEntries(options), name });
  const [verdict, rest] = answerOf(answer);
  return {
    title: name,
    content: [
      h("div", { class: "title" }, h("h1", {}, name), toggle("wide", h("code", {}, "-o wide"))),
      verdict,
      h("section", { id: "account", class: "card" }, rest),
      card("members", "Where its members go", transcript(members)),
    ],
  };
}
