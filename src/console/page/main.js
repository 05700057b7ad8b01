// Shows the view that the address names, and keeps it as current as the server is.

import { currentAddress } from "./address.js";
import { askStatus, describeError, hasToken, Refusal, tokenOfOtherTab, useToken } from "./api.js";
import { clusterView } from "./cluster.js";
import { byId, faint, fill, h, prose } from "./dom.js";
import { fitView } from "./fit.js";
import { moment } from "./format.js";
import { groupView } from "./group.js";
import { nodeView } from "./node.js";
import { notePlace, returnToPlace } from "./places.js";
import { podView } from "./pod.js";
import { searchView, startSearch } from "./search.js";
import { whatIfView } from "./what-if.js";

const POLL_MILLISECONDS = 2000;
const STATES = {
  fixed: "Files",
  loading: "Loading",
  live: "Live",
  paused: "Paused",
  stale: "Disconnected",
};

const main = byId("view");
/** The edition on the screen. Null if something else is, or an answer is missing. */
let shown = /** @type {number | null} */ (null);
let status = /** @type {Status | null} */ (null);
/** Counts attempts to show a view, so that a slow one cannot replace a later one. */
let attempts = 0;
/** The view on the screen does not follow the cluster. */
let isStill = false;
/** When the console's server last answered. */
let heard = new Date();

/**
 * @param {string} title
 * @param {Content[]} children
 * @returns {View}
 */
function message(title, ...children) {
  return { title, content: h("div", { class: "card message" }, h("h1", {}, title), children) };
}

/** @param {string} why */
function nothingHere(why) {
  return message(
    "Nothing to show",
    faint(prose(why)),
    h("a", { href: "#/" }, "Back to the cluster"),
  );
}

/** @param {Status} connection */
async function buildView(connection) {
  const { view, encodedName, options } = currentAddress();
  try {
    if (view === "") return await clusterView(options);
    if (view === "node") return await nodeView(decodeURIComponent(encodedName), options);
    if (view === "pod") return await podView(decodeURIComponent(encodedName), connection);
    if (view === "group") return await groupView(decodeURIComponent(encodedName), options);
    if (view === "search") return await searchView(options);
    if (view === "what-if") return whatIfView(encodedName, options);
    if (view === "fit") return fitView;
  } catch (error) {
    if (error instanceof Refusal && error.status === 400) return nothingHere(error.message);
    if (!(error instanceof URIError)) throw error;
  }
  return nothingHere("The console has no view at this address.");
}

/** @param {View} view */
function present(view) {
  document.title = `${view.title} · berth`;
  isStill = view.isStill ?? false;
  fill(main, view.content);
  main.removeAttribute("aria-busy");
  for (const tab of document.querySelectorAll("header nav a")) {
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
  const view = await buildView(status).catch((error) => {
    shown = null;
    return nothingHere(describeError(error));
  });
  if (attempt !== attempts) return;
  present(view);
  if (!move || (await returnToPlace(view))) return;
  if (move.oldURL.split("?")[0] !== move.newURL.split("?")[0]) {
    main.focus();
    scrollTo(0, 0);
  }
}

/** Replacing the view would take away what the reader is choosing or copying. */
function isInUse() {
  const isChoosing = CSS.supports("selector(:open)") && document.querySelector("select:open");
  return Boolean(isChoosing) || !getSelection()?.isCollapsed;
}

/**
 * Brings the view up to date in one step, so that nothing flickers.
 * @param {Status} connection
 */
async function refresh(connection) {
  const attempt = attempts;
  const view = await buildView(connection);
  await view.rest;
  if (attempt !== attempts || isInUse()) return;
  shown = connection.edition;
  present(view);
}

/**
 * @param {keyof STATES} state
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

/**
 * @param {string} advice
 * @returns {Promise<string>} Settles when the reader has given one, or another tab has.
 */
function askForToken(advice) {
  const input = h("input", {
    id: "token",
    type: "password",
    required: "",
    autocomplete: "current-password",
    "aria-label": "Token",
  });
  const form = h("form", { class: "line" }, input, h("button", { class: "primary" }, "Open"));
  const why = hasToken() ? `That token was refused. ${advice}` : advice;
  present(message("This console needs a token", faint(prose(why)), form));
  input.focus();
  return new Promise((resolve) => {
    if (!hasToken()) tokenOfOtherTab().then(resolve);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    });
  });
}

async function catchUp() {
  status = await askStatus();
  heard = new Date();
  const { state, source, trouble, edition, lastSeen } = status;
  const when = lastSeen ? `, at ${moment(lastSeen)}` : "";
  const stale = `The cluster cannot be reached, so this is how it was last seen${when}.`;
  const isBehind = state === "live" && shown !== null && shown !== edition && !isStill;
  if (isBehind && isInUse()) {
    showConnection("paused", "while you select", "");
    return;
  }
  showConnection(state, source, state === "stale" ? `${stale} ${trouble}` : trouble);
  if (state === "loading") {
    shown = null;
    present(message("Reading the cluster…", faint("The page will follow as soon as it is read.")));
  } else if (shown === null) {
    await navigate();
  } else if (shown !== edition && !isStill) {
    await refresh(status);
  }
}

async function follow() {
  for (;;) {
    try {
      if (!document.hidden || !status) await catchUp();
    } catch (error) {
      // A server that comes back may have other books under the same edition.
      if (!isStill) shown = null;
      if (error instanceof Refusal && [401, 403].includes(error.status)) {
        status = shown = null;
        useToken(await askForToken(error.message));
        continue;
      }
      const text = `berth has not answered since ${moment(heard.toISOString())}. What is shown may be out of date. Trying again…`;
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
addEventListener("hashchange", (move) => {
  notePlace();
  navigate(move);
});
follow();
