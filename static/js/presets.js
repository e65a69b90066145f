// Choosing a provider fills in what is usual for it, and leaves alone what the person has typed.
const presets = JSON.parse(document.getElementById("presets").textContent);
const form = document.getElementById("profile-form");
const { provider, model, base_url: baseUrl, max_running_turns: turns, takes_images: images } = form.elements;
const typed = new Set();

function hint() {
  const preset = presets[provider.value];
  baseUrl.placeholder = preset?.base_url || preset?.url_example || "";
  document.getElementById("chosen-model").textContent = model.value;
  if (preset && (preset.is_local || !preset.base_url || !preset.model)) document.getElementById("address").open = true;
}

function guessImages() {
  images.checked = new RegExp(form.dataset.takesImages, "i").test(model.value);
}

function suggest(field, value) {
  if (!typed.has(field) || !field.value) field.value = value;
}

form.addEventListener("input", ({ target }) => {
  typed.add(target);
  if (target !== model) return;
  guessImages();
  hint();
});
form.addEventListener("change", ({ target }) => {
  if (target.name !== "provider") return;
  const preset = presets[target.value];
  suggest(model, preset.model);
  suggest(baseUrl, preset.is_local ? preset.base_url : "");
  suggest(turns, preset.is_local ? 1 : "");
  guessImages();
  hint();
});
hint();
