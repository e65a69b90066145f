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

// What this tab last loaded or saved. Another tab may have the same topic open.
let own = null;

export function loadDraft(topic) {
  return stored((storage) => JSON.parse((own = storage.getItem(PREFIX + topic)))) ?? {};
}

export function saveDraft(topic, draft) {
  const isEmpty = !draft.text && !draft.quote && !draft.files.length && !draft.chosen.criteria;
  const saved = isEmpty ? null : JSON.stringify(draft);
  if (saved === own) return;
  stored((storage) => {
    if (saved) storage.setItem(PREFIX + topic, saved);
    else if (storage.getItem(PREFIX + topic) === own) storage.removeItem(PREFIX + topic);
  });
  own = saved;
}

export function forgetDrafts() {
  stored((storage) => Object.keys(storage).forEach((key) => key.startsWith(PREFIX) && storage.removeItem(key)));
}
