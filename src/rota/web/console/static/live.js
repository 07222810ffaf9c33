// Keeps a page up to date in place. It polls, since a browser allows few open streams to one server.
import { followLogs } from "./log.js";

const PULSE = 1000;
const AT_LEAST_EVERY = 10000; // for times such as "in 5m"

let shown = 0; // rises with each page that is shown, so that a slow answer cannot undo a newer one

// While a form is on its way, and until the page that it leads to has loaded.
export const sending = { busy: false };

export function parse(text) {
  return new DOMParser().parseFromString(text, "text/html");
}

export function show(page) {
  shown += 1;
  document.title = page.title;
  for (const part of ["main", ".zone"]) morph(document.querySelector(part), page.querySelector(part));
  followLogs();
}

export async function refresh() {
  const before = shown;
  const answer = await ask(location.href);
  if (!answer.ok) return reloadIfIdle();
  const page = parse(await answer.text());
  if (before === shown && !answer.redirected) show(page);
}

// A form that is being filled in or sent stays. Its own answer then says what has happened.
function reloadIfIdle() {
  if (!sending.busy && !document.querySelector("dialog[open], main form[method=post]:focus-within")) location.reload();
}

async function ask(address) {
  const answer = await fetch(address, { signal: AbortSignal.timeout(15000) });
  if (new URL(answer.url).pathname === "/sign-in") reloadIfIdle();
  if (!answer.ok && ![403, 404].includes(answer.status)) throw new Error(answer.statusText);
  return answer;
}

export async function keepLive() {
  let cursor = null;
  let fresh = Date.now();
  let pause = PULSE;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const began = Date.now();
    let reached = true;
    try {
      const now = await (await ask("/pulse")).text();
      if (now !== cursor || began - fresh > AT_LEAST_EVERY || document.getElementById("behind")) {
        await refresh();
        [cursor, fresh] = [now, began];
      }
    } catch {
      reached = false;
    }
    document.getElementById("offline").hidden = reached;
    pause = Math.min(AT_LEAST_EVERY, Math.max(PULSE, 10 * (Date.now() - began))); // a busy server is asked less
  }
}

// Changes only what differs, which keeps the focus, a selection, what was typed and what is unfolded.
function morph(old, wanted) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  // A form that someone has begun keeps its hidden fields, which bind it to the state that they saw.
  if (old.hasAttribute("data-begun")) return;
  if (old.hasAttribute("data-steady")) return morphRows(old, wanted);
  if (old.hasAttribute("data-stream") || old.isEqualNode(wanted)) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Not `children`: in a form, a field of that name takes its place.
  const named = new Map([...old.childNodes].filter(key).map((child) => [key(child), child]));
  const staying = new Set([...wanted.childNodes].map(key));
  for (const [name, child] of named) if (!staying.has(name)) child.remove();
  let place = old.firstChild;
  for (const child of [...wanted.childNodes]) {
    const match = key(child) ? named.get(key(child)) : unnamedLike(child, place);
    while (match && !key(child) && place !== match) place = removed(place);
    while (match && place !== match && place?.nodeType === Node.TEXT_NODE) place = removed(place);
    if (match && match === place) place = place.nextSibling;
    else old.insertBefore(match ?? child, place);
    if (match) morph(match, child);
  }
  while (place) place = removed(place);
}

// While rows are being chosen, each is kept up to date, but none comes, goes or moves.
function morphRows(old, wanted) {
  for (const row of old.querySelectorAll("tr[id]")) {
    const fresh = wanted.querySelector(`#${row.id}`);
    if (fresh) morph(row, fresh);
  }
}

// A button keeps its meaning: one for another action or subject is never reused under the pointer.
function key(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return null;
  return node.matches("form.opens") ? `${node.getAttribute("action")} ${[...node.elements].map((each) => each.name !== "back" && each.value)}` : node.getAttribute("id");
}

function unnamedLike(node, place) {
  while (node.nodeType !== Node.TEXT_NODE && place?.nodeType === Node.TEXT_NODE) place = place.nextSibling;
  return place && !key(place) && place.nodeName === node.nodeName ? place : null;
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
