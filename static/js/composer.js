import { call, newKey } from "./api.js";
import { follow } from "./messages.js";

const IME_KEY_CODE = 229;

export function startComposer(topic) {
  const form = document.getElementById("composer");
  const { text, deliver, sign_off: signOff, files, send } = form.elements;
  const attachments = document.getElementById("attachments");
  const error = document.getElementById("composer-error");
  const placeholders = [text.placeholder, text.dataset.otherPlaceholder];
  const draftKey = `draft:${topic}`;
  let lastTry = {};
  let pending = 0;

  const showPlaceholder = () => (text.placeholder = placeholders[Number(deliver.checked)]);
  const saveDraft = () => sessionStorage.setItem(draftKey, text.value);

  async function attempt(work) {
    error.hidden = true;
    send.disabled = Boolean(++pending);
    try {
      await work();
    } catch ({ message }) {
      Object.assign(error, { textContent: message, hidden: false });
    } finally {
      send.disabled = Boolean(--pending);
    }
  }

  async function submit() {
    const words = text.value;
    const chips = [...attachments.children];
    if (!words.trim() && !chips.length) return;
    const ids = chips.map((chip) => chip.dataset.id);
    const [path, body] = deliver.checked
      ? ["goal", { request: words, attachments: ids, sign_off: signOff.checked }]
      : ["messages", { text: words, attachments: ids }];
    // The same message keeps its key, so sending it again after a lost answer cannot double it.
    const content = JSON.stringify([path, body]);
    if (lastTry.content !== content) lastTry = { content, key: newKey() };
    await call("POST", `topics/${topic}/${path}`, body, lastTry.key);

    lastTry = {};
    if (text.value.startsWith(words)) text.value = text.value.slice(words.length);
    for (const chip of chips) chip.remove();
    deliver.checked = signOff.checked = false;
    saveDraft();
    showPlaceholder();
    follow();
  }

  async function upload(file) {
    const body = new FormData();
    body.append("file", file);
    const artifact = await call("POST", `topics/${topic}/files`, body);
    const chip = document.getElementById("attachment").content.firstElementChild.cloneNode(true);
    chip.dataset.id = artifact.id;
    chip.firstElementChild.textContent = artifact.path;
    chip.lastElementChild.onclick = () => chip.remove();
    attachments.append(chip);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!pending) attempt(submit);
  });
  text.addEventListener("keydown", (event) => {
    // Enter also confirms pinyin. Safari reports that one after the composition has ended, with this key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
    event.preventDefault();
    form.requestSubmit();
  });
  text.addEventListener("input", saveDraft);
  deliver.addEventListener("change", showPlaceholder);
  document.getElementById("attach").addEventListener("click", () => files.click());
  files.addEventListener("change", () => {
    for (const file of files.files) attempt(() => upload(file));
    files.value = "";
  });

  text.value ||= sessionStorage.getItem(draftKey) ?? "";
  if (matchMedia("(hover: hover)").matches) text.focus();
}
