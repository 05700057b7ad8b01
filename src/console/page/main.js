// Shows the view that the address names, and keeps it as current as the server is.

import { currentAddress } from "./address.js";
import { askStatus, describeError, hasToken, Refusal, useToken } from "./api.js";
import { clusterView } from "./cluster.js";
import { byId, faint, fill, h } from "./dom.js";
import { fitView } from "./fit.js";
import { nodeView } from "./node.js";
import { podView } from "./pod.js";
import { startSearch } from "./search.js";

const POLL_MILLISECONDS = 2000;
const STATES = { fixed: "Files", loading: "Loading", live: "Live", stale: "Disconnected" };

const main = byId("view");
/** The edition on the screen. Null if something else is, or an answer is missing. */
let shown = /** @type {number | null} */ (null);
let status = /** @type {Status | null} */ (null);
/** Counts attempts to show a view, so that a slow one cannot replace a later one. */
let attempts = 0;

/**
 * @param {string} title
 * @param {Content[]} children
 * @returns {View}
 */
function message(title, ...children) {
  return { title, content: h("div", { class: "card message" }, h("h1", {}, title), children) };
}

/** @param {Content} why */
function nothingHere(why) {
  return message("Nothing to show", faint(why), h("a", { href: "#/" }, "Back to the cluster"));
}

async function buildView() {
  const { view, encodedName, options } = currentAddress();
  try {
    if (view === "") return await clusterView(options);
    if (view === "node") return await nodeView(decodeURIComponent(encodedName), options);
    if (view === "pod") return await podView(decodeURIComponent(encodedName));
    if (view === "fit") return fitView;
  } catch (error) {
    if (error instanceof Refusal && error.status === 400) return nothingHere(error.message);
    if (!(error instanceof URIError)) throw error;
  }
  return nothingHere("The console has no view at this address.");
}

/** @param {View} view */
function present({ title, content }) {
  document.title = `${title} · berth`;
  fill(main, content);
  main.removeAttribute("aria-busy");
  for (const tab of document.querySelectorAll("nav a")) {
    const isCurrent = tab.getAttribute("href") === `#/${currentAddress().view}`;
    tab.setAttribute("aria-current", isCurrent ? "page" : "false");
  }
}

/** @param {HashChangeEvent} [move] */
async function navigate(move) {
  if (!status || status.state === "loading") return;
  const attempt = ++attempts;
  shown = status.edition;
  main.setAttribute("aria-busy", "true");
  const view = await buildView().catch((error) => {
    shown = null;
    return nothingHere(describeError(error));
  });
  if (attempt !== attempts) return;
  present(view);
  if (move && move.oldURL.split("?")[0] !== move.newURL.split("?")[0]) {
    main.focus();
    scrollTo(0, 0);
  }
}

function isChoosing() {
  return CSS.supports("selector(:open)") && document.querySelector("select:open") !== null;
}

/** Brings the view up to date in one step, so that nothing flickers. */
async function refresh() {
  const attempt = attempts;
  const edition = status?.edition ?? null;
  const view = await buildView();
  await view.rest;
  // Replacing the view would take away what the reader is choosing or copying.
  const isBusy = isChoosing() || !getSelection()?.isCollapsed;
  if (attempt !== attempts || isBusy) return;
  shown = edition;
  if (view !== fitView) present(view);
}

/**
 * @param {Status["state"]} state
 * @param {string} source
 * @param {string} alert
 */
function showConnection(state, source, alert) {
  const line = byId("source");
  if (line.className !== state || line.title !== source) {
    Object.assign(line, { className: state, title: source });
    fill(line, [h("b", {}, STATES[state]), h("span", {}, source)]);
  }
  const banner = byId("alert");
  if (banner.textContent !== alert) Object.assign(banner, { hidden: !alert, textContent: alert });
}

/** @returns {Promise<void>} Settles when the reader has given one. */
function askForToken() {
  const input = h("input", {
    id: "token",
    type: "password",
    required: "",
    autocomplete: "current-password",
    "aria-label": "Token",
  });
  const form = h("form", { class: "line" }, input, h("button", { class: "primary" }, "Open"));
  const why = hasToken() ? "That token was refused." : "It is in the file given as --token-file.";
  present(message("This console needs its token", faint(why), form));
  input.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      useToken(input.value.trim());
      resolve();
    });
  });
}

async function catchUp() {
  status = await askStatus();
  const { state, source, trouble, edition } = status;
  const stale = "The cluster cannot be reached, so this is how it was last seen.";
  showConnection(state, source, state === "stale" ? `${stale} ${trouble}` : trouble);
  if (state === "loading") {
    shown = null;
    present(message("Reading the cluster…", faint("The page will follow as soon as it is read.")));
  } else if (shown === null) {
    await navigate();
  } else if (shown !== edition) {
    await refresh();
  }
}

async function follow() {
  for (;;) {
    try {
      if (!document.hidden || !status) await catchUp();
    } catch (error) {
      // A server that comes back may have other books under the same edition.
      shown = null;
      if (error instanceof Refusal && error.status === 401) {
        status = null;
        await askForToken();
        continue;
      }
      const text = "berth console does not answer. What is shown may be out of date. Trying again…";
      showConnection(
        "stale",
        status?.source ?? "",
        error instanceof Refusal ? error.message : text,
      );
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

function startTheme() {
  const { style } = document.documentElement;
  style.colorScheme = localStorage.getItem("theme") ?? "";
  byId("theme").addEventListener("click", () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
    localStorage.setItem("theme", style.colorScheme);
  });
}

startTheme();
startSearch();
addEventListener("hashchange", navigate);
follow();
