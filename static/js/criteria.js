// The criteria editor's rows, and the dialog that requests changes.

const editor = document.getElementById("editor");

editor.addEventListener("click", ({ target }) => {
  const blank = target.closest("[data-add-criterion]")?.nextElementSibling;
  if (blank) {
    const total = editor.querySelector("[name=form-TOTAL_FORMS]");
    const rows = document.getElementById("criteria-forms");
    rows.insertAdjacentHTML("beforeend", blank.innerHTML.replaceAll("__prefix__", total.value++));
    rows.lastElementChild.querySelector("textarea, input:not([type=hidden])").focus();
  }
  target.closest("[data-remove-criterion]")?.closest(".criterion").remove();
});

// The request is tied to the revision that the panel showed when its button was pressed.
const changes = document.querySelector("#changes form");
document.addEventListener("click", ({ target }) => {
  const { goal, revision } = target.closest("#request-changes")?.dataset ?? {};
  if (!goal) return;
  changes.dataset.call = `POST goals/${goal}/request-changes`;
  changes.elements.expected_revision.value = revision;
});
