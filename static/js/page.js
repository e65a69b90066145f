// What every page does: panes on a phone, toasts, and buttons that call the REST API.
import { bodyOf, call } from "./api.js";

const TOAST_MS = 6000;

export function toast(text) {
  const note = Object.assign(document.createElement("p"), { className: "toast", textContent: text });
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

async function perform(element, body) {
  const [method, path] = element.dataset.call.split(" ");
  element.inert = true;
  try {
    await call(method, path, body);
    if (element.dataset.thenGo) location.assign(element.dataset.thenGo);
    document.getElementById(element.dataset.thenRemove)?.remove();
  } catch (error) {
    toast(error.message);
  } finally {
    element.inert = false;
  }
}

document.addEventListener("click", ({ target }) => {
  const pane = target.closest("[data-show-pane]")?.dataset.showPane;
  if (pane) document.getElementById("app").dataset.pane = pane;
  const button = target.closest("button[data-call]");
  if (button) perform(button, JSON.parse(button.dataset.body ?? "{}"));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.call) {
    event.preventDefault();
    perform(form, bodyOf(new FormData(form, event.submitter)));
  } else if (form.dataset.busy) {
    Object.assign(form.querySelector("button.primary"), { disabled: true, textContent: form.dataset.busy });
  }
});

for (const note of document.querySelectorAll(".toast")) setTimeout(() => note.remove(), TOAST_MS);
