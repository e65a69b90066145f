// Ctrl+K: go to a topic, a file or a page by typing a part of its name.
import { headers } from "./api.js";

const dialog = document.getElementById("palette");
const [input, list] = dialog.children;
const team = document.getElementById("topic")?.dataset.team ?? "";
const choices = () => [...list.querySelectorAll("a, button")];
let loading = Promise.resolve();

async function load() {
  const q = input.value;
  const response = await fetch(`${dialog.dataset.source}?${new URLSearchParams({ q, team })}`, { headers });
  const html = await response.text();
  if (response.ok && !response.redirected && q === input.value) list.innerHTML = html;
}

const refresh = () => (loading = load().catch(() => {}));

document.addEventListener("keydown", (event) => {
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (dialog.open) return dialog.close();
  input.value = "";
  dialog.showModal();
  refresh();
});
input.addEventListener("input", refresh);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (step) {
    event.preventDefault();
    // While the field has the focus, the first choice is the marked one.
    const at = Math.max(choices().indexOf(document.activeElement), 0) + step;
    (at > 0 ? choices().at(at % choices().length) : input)?.focus();
  } else if (event.key === "Enter" && event.target === input) {
    await loading;
    choices()[0]?.click();
  } else if (event.key.length === 1 || event.key === "Backspace") {
    input.focus();
  }
});
