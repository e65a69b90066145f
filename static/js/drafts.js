// What a person has not sent yet, by topic. It stays in this browser until they send it or sign out.
const PREFIX = `draft:${document.body.dataset.user}:`;

// A browser may refuse storage, or have none left. Writing must work all the same.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function loadDraft(topic) {
  return stored((storage) => JSON.parse(storage.getItem(PREFIX + topic))) ?? {};
}

export function saveDraft(topic, draft) {
  const isEmpty = !draft.text && !draft.quote && !draft.files.length;
  stored((storage) => (isEmpty ? storage.removeItem(PREFIX + topic) : storage.setItem(PREFIX + topic, JSON.stringify(draft))));
}

export function forgetDrafts() {
  stored((storage) => Object.keys(storage).forEach((key) => key.startsWith(PREFIX) && storage.removeItem(key)));
}
