import { followLogs } from "./log.js";
import { keepLive, parse, refresh, sending, show } from "./live.js";
import { steerMap } from "./map.js";
import { clearTicks, watchTicks } from "./ticks.js";
import { keepUnsent, restoreUnsent } from "./unsent.js";

const dialog = document.getElementById("dialog");
const root = document.documentElement;
let row = null; // where the dialog was opened from

function toast(page) {
  const toasts = document.getElementById("toasts");
  toasts.replaceChildren(...page.getElementById("toasts").children);
  const shown = toasts.firstElementChild;
  setTimeout(() => shown?.remove(), 4000);
}

function withoutDone(address) {
  const url = new URL(address);
  url.searchParams.delete("done");
  return url;
}

// A form or a refusal goes into the dialog. Anything else is the page to be on.
async function arrive(answer) {
  const page = parse(await answer.text());
  const sheet = page.getElementById("sheet");
  if (sheet) {
    dialog.replaceChildren(sheet);
    if (!dialog.open) dialog.showModal();
    if (sheet.hasAttribute("data-acted")) {
      clearTicks();
      refresh().catch(() => {});
    }
    // A long sheet is read from its top, so it names the place for the focus.
    (sheet.querySelector("[data-first]") ?? sheet.querySelector(".field :is(input, select, textarea)") ?? sheet.querySelector("button, a")).focus();
  } else if (answer.ok && new URL(answer.url).pathname === location.pathname) {
    dialog.close();
    toast(page);
    show(page);
    // The button that was pressed may have gone, and the keyboard's place with it.
    const main = document.querySelector("main");
    if (!main.contains(document.activeElement)) {
      ((row?.isConnected && row.querySelector("button")) || main).focus({ preventScroll: true });
    }
  } else {
    location.assign(answer.url);
    return;
  }
  sending.busy = false;
}

async function send(form, button) {
  const fields = new URLSearchParams(new FormData(form, button));
  const address = form.getAttribute("action");
  const posts = form.getAttribute("method") === "post";
  sending.busy = true;
  form.toggleAttribute("data-begun", posts);
  form.querySelector(".unanswered")?.remove();
  if (button) button.disabled = posts;
  try {
    const answer = await (posts ? fetch(address, { method: "POST", body: fields }) : fetch(`${address}?${fields}`));
    const unsent = posts && (answer.status === 403 || new URL(answer.url).pathname === "/sign-in");
    if (unsent) keepUnsent(address, fields);
    form.removeAttribute("data-begun");
    await arrive(answer);
    if (unsent && answer.status === 403) restoreUnsent(dialog);
  } catch {
    sending.busy = false;
    if (!posts) return void (document.getElementById("offline").hidden = false);
    const problem = Object.assign(document.createElement("p"), { className: "banner is-failed unanswered", role: "alert" });
    problem.textContent = "No answer from the server. Check whether it was done before you try again.";
    form.prepend(problem);
  } finally {
    if (button) button.disabled = posts && sending.busy;
  }
}

function goToFinder(event) {
  const finder = document.getElementById("finder");
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !finder || isTyping || dialog.open) return;
  event.preventDefault();
  finder.focus();
  finder.select();
}

if (dialog) {
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[action^='/do/'], [action='/many']")) return;
    event.preventDefault();
    if (!dialog.open) row = event.target.closest("[id]");
    if (!sending.busy) send(event.target, event.submitter); // a second press must not start a second run
  });
  document.addEventListener("input", (event) => event.target.closest("form[action^='/do/']")?.setAttribute("data-begun", ""));
  document.addEventListener("keydown", goToFinder);
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  dialog.addEventListener("click", (event) => {
    if (!event.target.closest("[data-close]")) return;
    event.preventDefault();
    dialog.close();
  });
  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
  document.getElementById("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  });
  const current = document.querySelector(".side [aria-current]"); // on a phone the menu scrolls sideways
  current?.parentNode.scrollTo(current.offsetLeft - innerWidth / 3, 0);
  toast(document);
  restoreUnsent(document);
  history.replaceState(null, "", withoutDone(location));
  if (document.querySelector("[data-live]")) {
    keepLive();
    if (document.body.dataset.zone !== Intl.DateTimeFormat().resolvedOptions().timeZone) refresh().catch(() => {});
  }
  followLogs();
  steerMap();
  watchTicks();
}
