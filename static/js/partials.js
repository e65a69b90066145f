// Fetching the server's partials, and putting them in place without disturbing the reader.
import { headers } from "./api.js";

const RETRY_MS = 1000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A function that fetches `url` and applies it. Calls during a fetch, or the pause after it, share one more fetch. */
export function loader(url, apply, pause = 0) {
  let isLoading = false;
  let isStale = false;

  return async function load() {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    while (isStale) {
      isStale = false;
      try {
        const response = await fetch(url, { headers });
        if (response.redirected) return location.reload();
        if (response.status >= 500) throw new Error(response.statusText);
        const html = await response.text();
        await clickInProgress;
        if (response.ok) apply(html);
        if (pause) await sleep(pause);
      } catch {
        isStale = true;
        await sleep(RETRY_MS);
      }
    }
    isLoading = false;
  };
}

/** Run `replace`, then give back the open sections, the sideways scrolling, the typing and the focus that were inside `container`. */
export function keepingState(container, replace) {
  const sections = [...container.querySelectorAll("details[id]")].map(({ id, open }) => ({ id, open }));
  const scrolled = [...container.querySelectorAll("div[id]")].map(({ id, scrollLeft }) => ({ id, scrollLeft }));
  const typed = [...container.querySelectorAll("input[id]")].filter((field) => field.value !== field.defaultValue);
  const active = container.contains(document.activeElement) ? document.activeElement : null;
  const isSummary = active?.matches("summary");
  const focusId = (isSummary ? active.parentElement : active)?.id;

  replace();

  for (const { id, open } of sections) document.getElementById(id)?.toggleAttribute("open", open);
  for (const { id, scrollLeft } of scrolled) document.getElementById(id)?.scroll({ left: scrollLeft });
  for (const field of typed) document.getElementById(field.id)?.replaceWith(field);
  const again = focusId && document.getElementById(focusId);
  if (again) (isSummary ? again.querySelector("summary") : again).focus({ preventScroll: true });
}

// A button that is replaced between press and release never gets its click.
let clickInProgress = null;
document.addEventListener("pointerdown", () => {
  clickInProgress = new Promise((resolve) => {
    const done = () => setTimeout(resolve);
    for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, done, { once: true });
    setTimeout(done, RETRY_MS);
  });
});
