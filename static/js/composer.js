import { bodyOf, call, newKey } from "./api.js";
import { startAttachments } from "./attachments.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { isForTheInputMethod, startMentions } from "./mentions.js";
import { follow } from "./messages.js";

const QUOTE_CHARS = 200;

export function startComposer(topic) {
  const form = document.getElementById("composer");
  const { text, deliver, sign_off: signOff, mode, criteria, send } = form.elements;
  const terms = document.getElementById("terms");
  const modes = document.getElementById("modes");
  const quoting = document.getElementById("quoting");
  const error = document.getElementById("composer-error");
  const placeholders = [text.placeholder, text.dataset.otherPlaceholder];
  const settings = [deliver, signOff, criteria, ...terms.querySelectorAll("input")];
  const valueOf = (field) => (field.type === "checkbox" ? field.checked && field.value : field.value.trim());
  const setValue = (field, value) => (field.type === "checkbox" ? (field.checked = Boolean(value)) : (field.value = value || ""));
  const draft = loadDraft(topic);
  let { lastTry = {}, quote = null } = draft;
  let isSending = false;

  function changed() {
    text.placeholder = placeholders[Number(deliver.checked)];
    const count = JSON.parse(criteria.value || "[]").length;
    Object.assign(document.getElementById("criteria-count"), { textContent: count, hidden: !count });
    quoting.hidden = !quote;
    quoting.querySelector("span").textContent = quote?.text;
    const chosen = Object.fromEntries(settings.map((field) => [field.name, valueOf(field)]));
    saveDraft(topic, { text: text.value, quote, files: attachments.ready(), chosen, mode: mode.value, lastTry });
  }

  async function attempt(work) {
    error.hidden = true;
    try {
      await work();
      return true;
    } catch ({ message }) {
      Object.assign(error, { textContent: message, hidden: false });
      return false;
    }
  }

  async function submit() {
    const words = text.value;
    const ids = attachments.ready().map(({ id }) => id);
    if (!words.trim() && !ids.length) return;
    const message = { attachments: ids, quote: quote?.id ?? null };
    const given = [...terms.querySelectorAll("input")].filter(valueOf);
    const more = bodyOf(given.map(({ name, value }) => [name, value]));
    if (criteria.value) more.criteria = JSON.parse(criteria.value);
    const [path, body] = deliver.checked
      ? ["goal", { request: words, ...message, mode: mode.value, sign_off: signOff.checked, ...more }]
      : ["messages", { text: words, ...message }];
    // The same message keeps its key, across a reload too, so sending it again after a lost answer cannot double it.
    const content = JSON.stringify([path, body]);
    if (lastTry.content !== content) lastTry = { content, key: newKey() };
    changed();
    await call("POST", `topics/${topic}/${path}`, body, lastTry.key);

    lastTry = {};
    if (text.value.startsWith(words)) text.value = text.value.slice(words.length);
    if (quote?.id === message.quote) quote = null;
    attachments.remove(ids);
    if (path === "goal") for (const field of [...given, criteria]) setValue(field, "");
    deliver.checked = signOff.checked = terms.open = false;
    changed();
    form.dispatchEvent(new Event("sent"));
    follow();
  }

  const attachments = startAttachments(topic, form, draft.files ?? [], attempt, changed);
  startMentions(text);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    send.ariaBusy = "true";
    // A message waits for its files, and stays a draft if one of them is refused.
    if ((await Promise.all(attachments.uploads)).every(Boolean)) await attempt(submit);
    send.ariaBusy = null;
    isSending = false;
  });
  text.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || isForTheInputMethod(event)) return;
    if (event.key === "Escape" && quote) setQuote(null);
    // A phone's keyboard has no Shift, so there Enter makes a new line.
    if (event.key !== "Enter" || event.shiftKey || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    form.requestSubmit();
  });
  text.addEventListener("input", changed);
  form.addEventListener("change", changed);

  function setQuote(quoted) {
    quote = quoted;
    changed();
    text.focus();
  }

  quoting.querySelector("button").addEventListener("click", () => setQuote(null));
  document.addEventListener("click", ({ target, detail }) => {
    // Arrow keys also click a radio button, but with no pointer, and should leave the menu open.
    if (!modes.contains(target) || (detail && target.closest("label"))) modes.open = false;
    const button = target.closest("[data-quote]");
    if (!button) return;
    const [author, said] = ["header strong", ".prose"].map((part) => button.closest(".message").querySelector(part).textContent.trim());
    setQuote({ id: button.dataset.quote, text: `${author}: ${said.slice(0, QUOTE_CHARS)}` });
  });
  modes.addEventListener("keydown", (event) => {
    if (!["Escape", "Enter"].includes(event.key) || !modes.open) return;
    event.preventDefault();
    modes.open = false;
    text.focus();
  });

  text.value ||= draft.text ?? "";
  if (draft.chosen) for (const field of settings) setValue(field, draft.chosen[field.name]);
  if ([...mode].some((one) => one.value === draft.mode && !one.disabled)) mode.value = draft.mode;
  changed();
  // Until now, the browser would have put the message into the address.
  send.disabled = false;
  if (matchMedia("(hover: hover)").matches) text.focus({ preventScroll: true });
}
