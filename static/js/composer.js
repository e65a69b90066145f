import { bodyOf, call, newKey } from "./api.js";
import { startAttachments } from "./attachments.js";
import { follow } from "./messages.js";

const IME_KEY_CODE = 229;

export function startComposer(topic) {
  const form = document.getElementById("composer");
  const { text, deliver, sign_off: signOff, mode, send } = form.elements;
  const terms = document.getElementById("terms");
  const modes = document.getElementById("modes");
  const attachments = document.getElementById("attachments");
  const error = document.getElementById("composer-error");
  const placeholders = [text.placeholder, text.dataset.otherPlaceholder];
  const draftKey = `draft:${topic}`;
  let lastTry = {};
  let pending = 0;
  let isSending = false;

  const showPlaceholder = () => (text.placeholder = placeholders[Number(deliver.checked)]);
  const saveDraft = () => sessionStorage.setItem(draftKey, text.value);

  async function attempt(work) {
    error.hidden = true;
    send.disabled = Boolean(++pending);
    try {
      await work();
      return true;
    } catch ({ message }) {
      Object.assign(error, { textContent: message, hidden: false });
      return false;
    } finally {
      send.disabled = Boolean(--pending);
    }
  }

  async function submit() {
    const words = text.value;
    const chips = [...attachments.querySelectorAll("[data-id]")];
    if (!words.trim() && !chips.length) return;
    const ids = chips.map((chip) => chip.dataset.id);
    const fields = [...terms.querySelectorAll("input")];
    const given = fields.filter((field) => (field.type === "checkbox" ? field.checked : field.value.trim()));
    const more = bodyOf(given.map(({ name, value }) => [name, value]));
    const [path, body] = deliver.checked
      ? ["goal", { request: words, attachments: ids, mode: mode.value, sign_off: signOff.checked, ...more }]
      : ["messages", { text: words, attachments: ids }];
    // The same message keeps its key, so sending it again after a lost answer cannot double it.
    const content = JSON.stringify([path, body]);
    if (lastTry.content !== content) lastTry = { content, key: newKey() };
    await call("POST", `topics/${topic}/${path}`, body, lastTry.key);

    lastTry = {};
    if (text.value.startsWith(words)) text.value = text.value.slice(words.length);
    for (const chip of chips) chip.remove();
    if (path === "goal") for (const field of given) field.type === "checkbox" ? (field.checked = false) : (field.value = "");
    deliver.checked = signOff.checked = terms.open = false;
    saveDraft();
    showPlaceholder();
    follow();
  }

  const uploads = startAttachments(topic, form, attempt);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    // A message waits for its files, and stays a draft if one of them is refused.
    if ((await Promise.all(uploads)).every(Boolean)) await attempt(submit);
    isSending = false;
  });
  text.addEventListener("keydown", (event) => {
    // Enter also confirms pinyin. Safari reports that one after the composition has ended, with this key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
    event.preventDefault();
    form.requestSubmit();
  });
  text.addEventListener("input", saveDraft);
  deliver.addEventListener("change", showPlaceholder);
  // Arrow keys also click a radio button, but with no pointer, and should leave the menu open.
  document.addEventListener("click", ({ target, detail }) => {
    if (!modes.contains(target) || (detail && target.closest("label"))) modes.open = false;
  });
  modes.addEventListener("keydown", (event) => {
    if (!["Escape", "Enter"].includes(event.key) || !modes.open) return;
    event.preventDefault();
    modes.open = false;
    text.focus();
  });

  text.value ||= sessionStorage.getItem(draftKey) ?? "";
  if (matchMedia("(hover: hover)").matches) text.focus();
}
