// What every page does: panes on a phone, toasts, menus, copying, and buttons that call the REST API.
import { bodyOf, call } from "./api.js";

const TOAST_MS = 6000;

export function toast(text, ms = TOAST_MS) {
  const note = Object.assign(document.createElement("p"), { className: "toast", textContent: text });
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), ms);
}

export const toastOnNextPage = (text) => sessionStorage.setItem("toast", text);

export function showPane(pane) {
  document.getElementById("app").dataset.pane = pane;
  // The button that was pressed is now out of sight, and would take the focus with it.
  document.querySelector(`.${pane} [data-show-pane]`)?.focus();
}

function confirmed(button) {
  const dialog = document.getElementById("confirmation");
  dialog.querySelector("p").textContent = button.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = button.dataset.yes ?? button.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function perform(element, button, body) {
  if (element.matches("[aria-busy]") || element.querySelector("[aria-busy]")) return;
  if (element.dataset.confirm && !(await confirmed(element))) return;
  const [method, path] = element.dataset.call.split(" ");
  button.ariaBusy = "true";
  try {
    await call(method, path, body);
    if (element.dataset.thenSay) toast(element.dataset.thenSay);
    if (element.dataset.thenGo) location.assign(element.dataset.thenGo);
    document.getElementById(element.dataset.thenRemove)?.remove();
    element.closest("dialog")?.close();
    if (element.dataset.thenFocus) document.querySelector(element.dataset.thenFocus)?.focus();
    if ("thenReset" in element.dataset) element.reset();
  } catch (error) {
    // A toast would lie behind the dialog. One with a form stays, since it holds what was typed.
    if (element === button) element.closest("dialog")?.close();
    toast(error.message);
  } finally {
    button.ariaBusy = null;
  }
}

// navigator.clipboard does not exist on plain HTTP, and this works everywhere.
function copy(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  if (document.execCommand("copy")) toast(document.body.dataset.copied, 1500);
  document.removeEventListener("copy", fill);
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".popup[open]")) {
    if (!menu.firstElementChild.contains(target)) menu.open = false;
  }
  const button = target.closest("button");
  if (!button) return;
  const { showPane: pane, call: request, body, open } = button.dataset;
  if (pane) showPane(pane);
  if (request) perform(button, button, JSON.parse(body ?? "{}"));
  if (open) document.getElementById(open).showModal();
  if ("close" in button.dataset) button.closest("dialog").close();
  if ("copy" in button.dataset) copy(button.closest("[data-text]").dataset.text);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && document.querySelector(".popup[open]");
  if (!menu) return;
  menu.open = false;
  menu.firstElementChild.focus();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const button = event.submitter ?? form.querySelector("button");
  // Such a form has the method "dialog", with which it does nothing until this has loaded.
  if (form.dataset.call) {
    event.preventDefault();
    const isUntouched = (name) => "onlyChanges" in form.dataset && form.elements[name].value === form.elements[name].defaultValue;
    perform(form, button, bodyOf([...new FormData(form, event.submitter)].filter(([name]) => !isUntouched(name))));
  } else if (button.dataset.confirm) {
    event.preventDefault();
    if (await confirmed(button)) form.submit();
  } else if (!event.defaultPrevented && form.method !== "dialog") {
    if (form.method === "post" && form.querySelector("[aria-busy]")) return event.preventDefault();
    button.ariaBusy = "true";
    if (form.dataset.busy && button.matches(".primary")) button.textContent = form.dataset.busy;
  }
});

document.addEventListener("change", ({ target }) => {
  // Arrow keys change a closed list too, and must not load a page with each step.
  if (target.matches("[data-submit-on-choice] select") && !hasUsedKeys) target.form.requestSubmit();
});
let hasUsedKeys = false;
document.addEventListener("keydown", () => (hasUsedKeys = true));
document.addEventListener("pointerdown", () => (hasUsedKeys = false));

// A form that comes back with an error shows it, even if it is folded away or far down the page.
const firstError = document.querySelector("form :is(.errorlist:not(:empty), .callout.bad:not([hidden]))");
for (let part = firstError; (part = part?.parentElement.closest("details")); ) part.open = true;
firstError?.scrollIntoView({ block: "center" });
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

for (const field of document.querySelectorAll("input[type=password]")) {
  const reveal = document.getElementById("reveal").content.firstElementChild.cloneNode(true);
  const box = Object.assign(document.createElement("span"), { className: "revealable" });
  const hadFocus = field === document.activeElement;
  field.replaceWith(box);
  box.append(field, reveal);
  if (hadFocus) field.focus();
  reveal.addEventListener("click", () => {
    field.type = field.type === "password" ? "text" : "password";
    reveal.ariaPressed = String(field.type === "text");
  });
}

addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((one) => (one.ariaBusy = null)));
for (const note of document.querySelectorAll(".toast")) setTimeout(() => note.remove(), TOAST_MS);
navigator.serviceWorker?.register("/service-worker.js");
// Deferred, so that a browser which refuses storage does not break the modules that import this one.
setTimeout(() => {
  if (sessionStorage.toast) toast(sessionStorage.toast);
  sessionStorage.removeItem("toast");
});
