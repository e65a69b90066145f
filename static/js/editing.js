// Editing one's own message, in a dialog that live updates leave alone.
import { call } from "./api.js";
import { isForTheInputMethod } from "./mentions.js";

const dialog = document.getElementById("edit-message");
const form = dialog.querySelector("form");
const error = dialog.querySelector("[role=alert]");
let id;

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-edit]");
  if (!button) return;
  id = button.dataset.edit;
  form.elements.text.value = button.closest("[data-text]").dataset.text;
  error.hidden = true;
  dialog.showModal();
});

// As in the message box, Enter saves, except on a phone. Up in an empty message box edits one's last message.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.shiftKey || isForTheInputMethod(event) || matchMedia("(pointer: coarse)").matches) return;
  if (key === "Enter" && target === form.elements.text) {
    event.preventDefault();
    form.requestSubmit();
  } else if (key === "ArrowUp" && target.matches("#composer textarea[name=text]") && !target.value) {
    [...document.querySelectorAll("[data-edit]")].at(-1)?.click();
  }
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await call("PATCH", `messages/${id}`, { text: form.elements.text.value });
    dialog.close();
  } catch ({ message }) {
    Object.assign(error, { textContent: message, hidden: false });
  }
});
