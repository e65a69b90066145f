// The conversation: each message is the server's partial, and streamed text is rendered into it.
import { showFound } from "./finding.js";
import { renderer } from "./markdown.js";
import { keepingState, loader } from "./partials.js";
import { dayNameOf, showLocalTimes } from "./times.js";

const GAP_RETRY_MS = 400;
const NEAR_BOTTOM_PX = 80;
const GROUPED_MS = 5 * 60_000;

const scroller = document.getElementById("scroller");
const conversation = document.getElementById("conversation");
const loaders = new Map();
const deltas = new Map();
const gaps = new Set();
const streams = new WeakMap();
const encoder = new TextEncoder();
const decoder = new TextDecoder();

const elementOf = (id) => document.getElementById(`message-${id}`);

export function showMessage(id, status) {
  // The stored text has been replaced, so deltas from before no longer fit it.
  if (status === "streaming") deltas.set(id, []);
  else if (status) deltas.delete(id);
  if (!loaders.has(id)) loaders.set(id, loader(`/messages/${id}`, (html) => place(id, html)));
  loaders.get(id)();
}

export function addDelta({ id, offset, text }) {
  if (!deltas.has(id)) return;
  deltas.get(id).push({ offset, bytes: encoder.encode(text) });
  appendDeltas(id);
}

function place(id, html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const fresh = template.content.firstElementChild;
  const old = elementOf(id);
  const number = Number(fresh.dataset.number);
  if (old) {
    fresh.classList.toggle("hit", old.matches(".hit"));
    keepingState(old, () => old.replaceWith(fresh));
  } else if (!conversation.querySelector(".later")) {
    const before = [...conversation.querySelectorAll(".message")].findLast((one) => one.dataset.number < number);
    if (before) before.after(fresh);
    else if (!conversation.querySelector(".earlier")) conversation.prepend(fresh);
  }
  htmx.process(fresh);
  showLocalTimes(fresh);
  appendDeltas(id);
}

function appendDeltas(id) {
  const target = elementOf(id)?.querySelector(".streaming");
  if (!target) return;
  if (!streams.has(target)) streams.set(target, { text: target.textContent, render: renderer(target) });
  const stream = streams.get(target);
  for (const { offset, bytes } of deltas.get(id) ?? []) {
    const length = Number(target.dataset.bytes);
    if (offset > length) {
      fillGap(id);
      break;
    }
    if (offset + bytes.length > length) {
      stream.text += decoder.decode(bytes.subarray(length - offset));
      target.dataset.bytes = offset + bytes.length;
    }
  }
  stream.render(stream.text);
}

/** Names each new day, and joins a message to the one before it if the same author wrote both at about one time. */
function arrange() {
  let [before, lastDay] = [];
  for (const message of conversation.querySelectorAll(".message")) {
    const { at, author } = message.dataset;
    const day = dayNameOf(new Date(at));
    if (day === lastDay) delete message.dataset.day;
    else message.dataset.day = day;
    const isClose = before && day === lastDay && new Date(at) - new Date(before.dataset.at) < GROUPED_MS;
    message.classList.toggle("continued", Boolean(author && isClose && before.dataset.author === author && message.previousElementSibling === before));
    [before, lastDay] = [message, day];
  }
}

// Text sent while the socket was down is not replayed, but the server soon has it saved.
function fillGap(id) {
  if (gaps.has(id)) return;
  gaps.add(id);
  setTimeout(() => gaps.delete(id) && showMessage(id), GAP_RETRY_MS);
}

const opening = conversation.querySelector(".hit") ?? conversation.querySelector(".new-from-here");
const toLatest = document.getElementById("to-latest");
const isInThePast = () => Boolean(conversation.querySelector(".later"));
const isNearBottom = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_BOTTOM_PX;
let isFollowing = !opening;
let lastTop = 0;

export const isAtTheEnd = () => isNearBottom() && !isInThePast();

export function follow() {
  if (isInThePast()) return location.assign(location.pathname);
  isFollowing = true;
  scroller.scrollTop = scroller.scrollHeight;
}

scroller.addEventListener("scroll", () => {
  // Content that grows moves the bottom away too. Only scrolling up means that the reader has left it.
  if (isAtTheEnd() || scroller.scrollTop < lastTop) isFollowing = isAtTheEnd();
  toLatest.hidden = isFollowing;
  lastTop = scroller.scrollTop;
});
const resizes = new ResizeObserver(() => isFollowing && follow());
resizes.observe(conversation);
resizes.observe(scroller);

// A message's buttons are one tab stop, and the arrow keys move between them.
conversation.addEventListener("keydown", ({ key, target }) => {
  const neighbour = { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
  if (target.matches("[role=toolbar] > button")) neighbour?.focus();
});

document.addEventListener("htmx:afterSettle", () => showLocalTimes(conversation));
for (const streaming of conversation.querySelectorAll('[data-status="streaming"]')) {
  const id = streaming.id.replace("message-", "");
  deltas.set(id, []);
  appendDeltas(id);
}
arrange();
new MutationObserver(arrange).observe(conversation, { childList: true });
showLocalTimes(conversation);
toLatest.addEventListener("click", follow);
opening?.scrollIntoView({ block: opening.matches(".hit") ? "center" : "start" });
if (opening?.matches(".hit")) showFound(opening.querySelector(".prose") ?? opening);
isFollowing ||= isAtTheEnd();
