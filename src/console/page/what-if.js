// The what-ifs that are better seen than read. The address holds the whole question.

import { isSet } from "./address.js";
import { answerOf } from "./answer.js";
import { ask } from "./api.js";
import { awaiting, faint, fill, h } from "./dom.js";
import { counted, moment } from "./format.js";

const PROGRESS_MILLISECONDS = 500;

/**
 * A field is named as the command's flag is. One without a value is a checkbox.
 * @typedef {{name: string, label: string, value?: string, hint?: string}} Field
 * @type {{route: "outage" | "rollout" | "upgrade", title: string, fields: Field[]}[]}
 */
const QUESTIONS = [
  {
    route: "outage",
    title: "A zone is lost",
    fields: [
      { name: "by", label: "Lose each value of --by", value: "topology.kubernetes.io/zone" },
    ],
  },
  {
    route: "rollout",
    title: "A workload restarts",
    fields: [{ name: "name", label: "Workload", value: "", hint: "deploy/NAMESPACE/NAME" }],
  },
  {
    route: "upgrade",
    title: "Nodes are replaced",
    fields: [
      { name: "selector", label: "Nodes", value: "", hint: "pool=general, or empty for all" },
      { name: "max-surge", label: "--max-surge", value: "1" },
      { name: "max-unavailable", label: "--max-unavailable", value: "0" },
      { name: "force", label: "--force" },
      { name: "delete-emptydir-data", label: "--delete-emptydir-data" },
    ],
  },
];

/**
 * @param {Field} field
 * @param {URLSearchParams} options
 */
function control({ name, label, value, hint }, options) {
  const id = `option:${name}`;
  if (value === undefined) {
    const checked = isSet(options, name) && "";
    return h("label", {}, h("input", { id, name, type: "checkbox", value: "", checked }), label);
  }
  const size = String(Math.max((hint ?? value).length, 4));
  const given = options.get(name) ?? value;
  const required = name !== "selector" && "";
  const attributes = { id, name, value: given, placeholder: hint, size, required };
  return h("label", {}, label, h("input", attributes));
}

/** @param {Promise<unknown>} work */
function progressOf(work) {
  const line = h("span", { id: "progress" }, "Trying…");
  const start = Date.now();
  const timer = setInterval(async () => {
    const status = await ask("status").catch(() => null);
    const seconds = Math.round((Date.now() - start) / 1000);
    if (status) fill(line, `Trying… ${counted(status.progress, "pod")} decided in ${seconds} s.`);
  }, PROGRESS_MILLISECONDS);
  const stop = () => clearInterval(timer);
  work.then(stop, stop);
  return line;
}

/**
 * @param {QUESTIONS[number]["route"]} route
 * @param {URLSearchParams} options
 */
function attempt(route, options) {
  const asked = moment(new Date().toISOString());
  const reply = ask(route, Object.fromEntries(options)).then(({ answer }) => {
    const [verdict, rest] = answerOf(answer, true);
    const remark = faint(`Asked at ${asked}. This answer does not follow the cluster.`);
    return [verdict, h("section", { id: "account", class: "card" }, rest), remark];
  });
  return awaiting(progressOf(reply), reply);
}

/**
 * @param {string} name Of the question. Empty for the first.
 * @param {URLSearchParams} options With `ask`, it is answered at once.
 * @returns {View}
 */
export function whatIfView(name, options) {
  const question = QUESTIONS.find(({ route }) => route === (name || "outage"));
  if (!question) throw new URIError(name);
  const { route, title, fields } = question;
  const controls = [...fields, { name: "wide", label: "-o wide" }];
  const form = h(
    "form",
    { class: "card" },
    h(
      "p",
      { class: "controls" },
      controls.map((field) => control(field, options)),
    ),
    h("p", {}, h("button", { id: "try", class: "primary" }, "Try it")),
  );
  const answer = h("div", { id: "answer" }, options.has("ask") && attempt(route, options));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const given = [...new FormData(form)].map(([key, value]) => [key, String(value).trim()]);
    const query = new URLSearchParams([...given, ["ask", ""]]);
    const address = `#/what-if/${route}?${query}`;
    if (location.hash === address) fill(answer, attempt(route, query));
    else location.hash = address;
  });
  const tabs = QUESTIONS.map((each) =>
    h(
      "a",
      { href: `#/what-if/${each.route}`, "aria-current": each === question && "page" },
      each.title,
    ),
  );
  return {
    title,
    isStill: true,
    content: [
      h("h1", {}, "What if"),
      h("nav", { class: "line", "aria-label": "Questions" }, tabs),
      form,
      answer,
    ],
  };
}
