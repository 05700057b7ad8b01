// The view that tries a pasted manifest.

import { link } from "./address.js";
import { ask } from "./api.js";
import { awaiting, card, faint, fill, h, table } from "./dom.js";
import { count, counted, describe } from "./format.js";
import { rootCauses, troubleBadge } from "./outcomes.js";
import { reasoning } from "./pod.js";
import { unchecked } from "./unchecked.js";

const EXAMPLE = `apiVersion: apps/v1
kind: Deployment
metadata: {name: example}
spec:
  replicas: 3
  selector: {matchLabels: {app: example}}
  template:
    metadata: {labels: {app: example}}
    spec:
      containers:
        - name: app
          image: nginx
          resources: {requests: {cpu: 500m, memory: 1Gi}}
`;

/** @param {Outcomes} outcomes */
function headline({ total, placed, schedule }) {
  if (total === 0) return "This manifest adds no pod to those that the cluster has.";
  if (schedule.pods.some((pod) => pod.starts === false)) {
    return `It does not start: ${count(placed)} of ${counted(total, "pod")} would run.`;
  }
  const preempts = schedule.pods.some((pod) => pod.victims.length > 0);
  const verdict =
    placed < total ? "It does not fit" : preempts ? "It fits by preemption" : "It fits";
  return `${verdict}: ${count(placed)} of ${counted(total, "pod")} would get a node.`;
}

/** @param {Replies["fit"]} reply */
function result(reply) {
  const { total, placed, schedule, otherPending, firstUnplaced } = reply;
  const rows = schedule.pods.map((pod) => [
    h("span", { class: "unbroken" }, `${pod.namespace}/${pod.name}`),
    h("span", { class: "unbroken" }, describe(pod.requests)),
    troubleBadge(pod) ?? (pod.node && link("node", pod.node)),
    pod.victims.length > 0 ? `Preempts ${pod.victims.join(", ")}` : (pod.account ?? pod.message),
  ]);
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      {
        id: "verdict",
        class: `notice ${total === 0 ? "info" : placed < total ? "error" : "good"}`,
      },
      h("p", {}, h("b", {}, headline(reply))),
      otherPending > 0 &&
        faint(`It competes with the cluster's own ${counted(otherPending, "pending pod")}.`),
      firstUnplaced?.funnel && faint(`Below: why ${firstUnplaced.explanation.pod} gets none.`),
    ),
    reply.warnings.map((warning) => h("p", { class: "notice warning" }, warning)),
    unchecked(schedule, reply.warnings),
    placed < total && card("causes", "Root causes", rootCauses(schedule.rootCauses)),
    firstUnplaced && reasoning(firstUnplaced),
    total > 0 &&
      card(
        "outcomes",
        "Pod by pod",
        table(["Pod", "Requests", "Node", "Remark"], rows),
        total > rows.length && faint(`and ${count(total - rows.length)} more`),
      ),
  );
}

function buildView() {
  const manifest = h("textarea", {
    id: "manifest",
    rows: "14",
    spellcheck: "false",
    required: "",
    "aria-label": "Manifest",
    placeholder: "Pods, Deployments, StatefulSets, Jobs, DaemonSets… as YAML or JSON",
  });
  const example = h("button", { id: "example", type: "button" }, "Use an example");
  const submit = h("button", { id: "try", class: "primary" }, "See whether it fits");
  const hint = h("span", { class: "faint" }, h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "Enter"));
  const form = h(
    "form",
    { class: "card" },
    manifest,
    h("p", { class: "line" }, submit, example, hint),
  );
  const answer = h("div", { id: "answer", "aria-live": "polite" });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(answer, awaiting("Trying…", ask("fit", {}, manifest.value).then(result)));
  });
  manifest.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  example.addEventListener("click", () => {
    manifest.value = EXAMPLE;
    form.requestSubmit();
  });
  return {
    title: "Does it fit?",
    content: [
      h("h1", {}, "Does it fit?"),
      h(
        "p",
        { class: "lead" },
        "Paste a manifest. It is tried against the books, and nothing is created.",
      ),
      form,
      answer,
    ],
  };
}

/**
 * Built once, so that the manifest and its answer outlast a visit to a node.
 * @type {View}
 */
export const fitView = buildView();
