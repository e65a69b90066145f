// Editing one's own message, in a dialog that live updates leave alone.
import { call } from "./api.js";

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

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await call("PATCH", `messages/${id}`, { text: form.elements.text.value });
    dialog.close();
  } catch ({ message }) {
    Object.assign(error, { textContent: message, hidden: false });
  }
});
