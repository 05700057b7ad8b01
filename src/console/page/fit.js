// The view that checks a pasted manifest, as `berth check` does.

import { answerOf } from "./answer.js";
import { ask } from "./api.js";
import { awaiting, card, fill, h, prose } from "./dom.js";
import { link } from "./address.js";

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

/** @param {Replies["check"]} reply */
function result({ answer, report }) {
  const displaced = report.displaced.map((pod) => h("li", {}, link("pod", pod)));
  return [
    answerOf(answer),
    displaced.length > 0 &&
      card("displaced", "The pods that it displaces", h("ul", { class: "rows" }, displaced)),
  ];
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
  const allowed = h("input", {
    id: "allow",
    placeholder: "kinds that may go unchecked",
    size: "24",
  });
  const example = h("button", { id: "example", type: "button" }, "Use an example");
  const submit = h("button", { id: "try", class: "primary" }, "See whether it fits");
  const hint = h("span", { class: "faint" }, h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "Enter"));
  const form = h(
    "form",
    { class: "card" },
    manifest,
    h(
      "p",
      { class: "line" },
      submit,
      example,
      h("label", { class: "line" }, "--allow", allowed),
      hint,
    ),
  );
  const answer = h("div", { id: "answer", "aria-live": "polite" });

  const noteEdit = () => {
    fill(answer, null);
    example.disabled = manifest.value !== "";
    try {
      sessionStorage.setItem("manifest", manifest.value);
    } catch {
      sessionStorage.removeItem("manifest"); // It is too long to keep.
    }
  };
  manifest.value = sessionStorage.getItem("manifest") ?? "";
  noteEdit();
  form.addEventListener("input", noteEdit);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(
      answer,
      awaiting("Trying…", ask("check", { allow: allowed.value }, manifest.value).then(result)),
    );
  });
  manifest.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  example.addEventListener("click", () => {
    manifest.value = EXAMPLE;
    noteEdit();
    form.requestSubmit();
  });
  return {
    title: "Does it fit?",
    isStill: true,
    content: [
      h("h1", {}, "Does it fit?"),
      h(
        "p",
        { class: "lead" },
        prose("Paste a manifest. It is tried as by `berth check`, and nothing is created."),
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
