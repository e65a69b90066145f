// htmx fills the file preview and the criteria editor. This opens them.
import { showFound } from "./finding.js";
import { toast } from "./page.js";

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!target.matches("dialog")) return;
  const drafted = target.querySelector("#drafted-criteria");
  if (drafted) {
    const field = Object.assign(document.getElementById("criteria-draft"), { value: drafted.value });
    field.dispatchEvent(new Event("change", { bubbles: true }));
    drafted.remove();
  }
  const isBeside = Boolean(target.querySelector("[data-beside]"));
  if (!target.childElementCount || target.classList.contains("beside") !== isBeside) target.close();
  target.classList.toggle("beside", isBeside);
  if (target.childElementCount && !target.open) target[isBeside ? "show" : "showModal"]();
  target.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
});
// Only a modal dialog closes on Escape by itself. A source that is open closes first.
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !document.querySelector(":popover-open")) target.closest("dialog.beside")?.close();
});
for (const type of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(type, () => toast(document.body.dataset.offline));
}

// A search hit names its file.
const file = new URLSearchParams(location.search).get("file");
const shows = (view) => htmx.ajax("GET", `/files/${file}?view=${view}`, "#preview").then(() => showFound(document.querySelector("#preview > .scroll") ?? document.head));
// A table's preview has only its first rows, and a PDF's is out of reach, but the text has the word.
if (/^[\da-f-]{36}$/.test(file)) shows("").then((isFound) => isFound || shows("text"));
