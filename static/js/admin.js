// Django admin's autocomplete widget leaves its search box without a name for screen readers.
window.django?.jQuery?.(() => {
  for (const box of document.querySelectorAll(".select2-search__field")) {
    box.ariaLabel = box.closest(".form-row").querySelector("label").textContent;
  }
});
