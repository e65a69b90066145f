// Files for the next message: chosen, pasted or dropped. Each is uploaded at once, as a draft that only its owner can see.

import { call } from "./api.js";

/** `saved` are those of a draft. Of what it returns, `uploads` are under way, each a promise of whether it succeeds. */
export function startAttachments(topic, form, saved, attempt, changed) {
  const uploads = new Set();
  const { files, text } = form.elements;
  const area = document.getElementById("topic");
  const template = document.getElementById("attachment");

  const list = document.getElementById("attachments");
  const chips = () => [...list.querySelectorAll("[data-id]")];

  // If this fails, the file is still private, and the server prunes it later.
  const discard = (id) => call("DELETE", `artifacts/${id}?draft=true`).catch(() => {});

  function addChip(name) {
    const chip = template.content.firstElementChild.cloneNode(true);
    chip.querySelector(".clip").textContent = name;
    chip.querySelector("button").onclick = () => {
      chip.remove();
      changed();
      if (chip.dataset.id) discard(chip.dataset.id);
    };
    return list.appendChild(chip);
  }

  function settle(chip, id, label) {
    chip.querySelector(".spinner").remove();
    chip.querySelector(".clip").textContent = label;
    chip.dataset.id = id;
  }

  async function upload(file, name) {
    const chip = addChip(name);
    const body = new FormData();
    body.append("draft", "true");
    body.append("file", file, name);
    try {
      const { id, path, imported, skipped } = await call("POST", `topics/${topic}/files`, body);
      if (!chip.isConnected) return discard(id);
      const facts = { name: path, imported, skipped };
      settle(chip, id, imported || skipped ? template.dataset.unpacked.replace(/{(\w+)}/g, (_, key) => facts[key]) : path);
      changed();
    } catch (error) {
      chip.remove();
      throw error;
    }
  }

  function attach(chosen, rename = (name) => name) {
    for (const file of chosen) {
      const done = attempt(() => upload(file, rename(file.name)));
      uploads.add(done);
      done.then(() => uploads.delete(done));
    }
  }

  document.getElementById("attach").addEventListener("click", () => files.click());
  files.addEventListener("change", () => {
    attach(files.files);
    files.value = "";
  });

  text.addEventListener("paste", (event) => {
    const { files: pasted, types } = event.clipboardData;
    // Office puts a picture of the copied text beside the text.
    if (!pasted.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    // Every screenshot is called image.png, and would replace the last.
    attach(pasted, (name) => name.replace(/^image(?=\.\w+$)/, `image-${Date.now()}`));
  });

  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  area.addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    area.classList.add("dropping");
  });
  area.addEventListener("dragleave", ({ relatedTarget }) => {
    if (!area.contains(relatedTarget)) area.classList.remove("dropping");
  });
  area.addEventListener("drop", (event) => {
    area.classList.remove("dropping");
    if (!holdsFiles(event)) return;
    event.preventDefault();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      return attempt(() => Promise.reject(new Error(template.dataset.folder)));
    }
    attach(event.dataTransfer.files);
  });
  for (const { id, label } of saved) settle(addChip(label), id, label);
  return {
    uploads,
    ready: () => chips().map((chip) => ({ id: chip.dataset.id, label: chip.querySelector(".clip").textContent })),
    remove: (ids) => chips().forEach((chip) => ids.includes(chip.dataset.id) && chip.remove()),
  };
}
