// Choosing a provider fills in what is usual for it.
const presets = JSON.parse(document.getElementById("presets").textContent);
const form = document.getElementById("profile-form");
const { provider, model, base_url: baseUrl, max_running_turns: turns, takes_images: images } = form.elements;

function hint() {
  const preset = presets[provider.value];
  baseUrl.placeholder = preset?.base_url || preset?.url_example || "";
}

function guessImages() {
  images.checked = new RegExp(form.dataset.takesImages, "i").test(model.value);
}

model.addEventListener("input", guessImages);
form.addEventListener("change", ({ target }) => {
  if (target.name !== "provider") return;
  const preset = presets[target.value];
  model.value = preset.model;
  baseUrl.value = preset.is_local ? preset.base_url : "";
  turns.value = preset.is_local ? 1 : "";
  guessImages();
  hint();
});
hint();
