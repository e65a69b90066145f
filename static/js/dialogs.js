// htmx fills the file preview and the criteria editor. This opens them, and adds or removes the editor's rows.
import { toast } from "./page.js";

const editor = document.getElementById("editor");

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!target.matches("dialog")) return;
  if (!target.childElementCount) target.close();
  else if (!target.open) target.showModal();
  target.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
});
for (const type of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(type, () => toast(document.body.dataset.offline));
}

// A search hit names its file.
const file = new URLSearchParams(location.search).get("file");
if (/^[\da-f-]{36}$/.test(file)) htmx.ajax("GET", `/files/${file}`, "#preview");

editor.addEventListener("click", ({ target }) => {
  if (target.closest("#add-criterion")) {
    const total = editor.querySelector("[name=form-TOTAL_FORMS]");
    const rows = document.getElementById("criteria-forms");
    const blank = document.getElementById("blank-criterion").innerHTML;
    rows.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", total.value++));
    rows.lastElementChild.querySelector("textarea").focus();
  }
  target.closest("[data-remove-criterion]")?.closest(".criterion").remove();
});
