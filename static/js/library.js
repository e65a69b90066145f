// The library page: adding files and folders, picked or dropped, one request for each.
import { call } from "./api.js";
import "./dialogs.js";

const { folder: here, progress, done } = document.getElementById("library-upload").dataset;
const status = document.getElementById("library-status");
const [line, errors] = status.children;
// What systems and office programs leave in a folder.
const NOT_A_DOCUMENT = /(^|\/)(\.|~\$|thumbs\.db$|desktop\.ini$)/i;

// The tick must outlast a move into a folder, or the next upload would be shared by mistake.
const privately = document.getElementById("library-private");
privately.checked = sessionStorage.getItem(privately.id) === "true";
privately.addEventListener("change", () => sessionStorage.setItem(privately.id, privately.checked));

let queue = Promise.resolve();

/** `found` has each file with its path, which may begin with a folder. */
async function upload(found) {
  const wanted = found.filter(({ path }) => !NOT_A_DOCUMENT.test(path));
  const isPrivate = privately.checked;
  let count = 0;
  status.hidden = false;
  errors.replaceChildren();
  for (const [place, { file, path }] of wanted.entries()) {
    line.textContent = progress.replace("{done}", place + 1).replace("{total}", wanted.length);
    const folders = [here, ...path.split("/").slice(0, -1)].filter(Boolean);
    // A zip gets a folder of its own, which at the top the server names.
    if (folders.length && /\.zip$/i.test(file.name)) folders.push(file.name.slice(0, -4));
    const body = new FormData();
    body.append("file", file);
    body.append("folder", folders.join("/"));
    body.append("private", isPrivate);
    try {
      count += (await call("POST", "library/files", body)).imported;
    } catch (error) {
      errors.append(Object.assign(document.createElement("li"), { textContent: error.message.startsWith(file.name) ? error.message : `${path}: ${error.message}` }));
    }
  }
  line.textContent = done.replace("{count}", count);
}

const enqueue = (found) => (queue = queue.then(() => upload(found)));

async function filesIn(entry) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  // A folder's entries come a hundred at a time.
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of some) found.push(...(await filesIn(inner)));
  }
  return found;
}

document.addEventListener("click", ({ target }) => document.getElementById(target.closest("[data-pick]")?.dataset.pick)?.click());
for (const input of document.querySelectorAll("#library-upload [type=file]")) {
  input.addEventListener("change", () => {
    enqueue([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
    input.value = "";
  });
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("is-dropping", type === "dragover");
    if (type !== "drop") return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    Promise.all(entries.map(filesIn)).then((found) => enqueue(found.flat()));
  });
}
