// Every page of a signed-in person: the socket says what changed, and the server renders it.
import { forgetDrafts } from "./drafts.js";
import "./inbox.js";
import "./palette.js";
import { toastOnNextPage } from "./page.js";
import { refreshRegions } from "./regions.js";
import { listen } from "./socket.js";
import { showLocalTimes } from "./times.js";

const NEW_SESSION_MS = 1000;

const { workspace, after, user, removed } = document.body.dataset;
const topic = document.getElementById("topic")?.dataset.topic;

function setCookie(name, value) {
  document.cookie = `${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

// Links and forms cannot name their workspace, so the tab in front keeps its own in a cookie.
const claimWorkspace = () => document.hidden || setCookie("yaoyao_workspace", workspace);
for (const type of ["focus", "pageshow", "pointerdown"]) addEventListener(type, claimWorkspace);
// The socket carries one workspace's events, so mentions in the others are fetched when the person comes back.
addEventListener("focus", () => refreshRegions("notification"));
setCookie("yaoyao_zone", Intl.DateTimeFormat().resolvedOptions().timeZone);

/** Dispatches `event` with each numbered frame, and an unnumbered frame's data under its own type. */
export const feed = new EventTarget();

// By then every module of the page has run, and listens to the feed.
document.addEventListener("DOMContentLoaded", () =>
  listen(Number(after), {
    onEvent(frame) {
      const isHere = Boolean(topic) && frame.data.topic === topic;
      // A standard belongs to no topic, and so concerns every one.
      if (frame.type !== "goal.usage" || isHere) refreshRegions(frame.type, isHere || frame.type.startsWith("standard."));
      if (frame.type === "person.removed" && String(frame.data.id) === user) toastOnNextPage(removed);
      feed.dispatchEvent(new CustomEvent("event", { detail: frame }));
    },
    onFrame: ({ type, data }) => feed.dispatchEvent(new CustomEvent(type, { detail: data })),
    onConnection: (isUp) => (document.getElementById("offline").hidden = isUp),
    // A new password ends the old session before its answer brings the new one, and leaving at once would lose that.
    onEnded: () => setTimeout(() => document.querySelector("form [aria-busy]") || location.assign("/"), NEW_SESSION_MS),
  }),
);

document.getElementById("sign-out")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  forgetDrafts();
  // Whoever uses this browser next must not be shown this person's notifications.
  const worker = await navigator.serviceWorker?.getRegistration().catch(() => {});
  await worker?.pushManager?.getSubscription().then((subscription) => subscription?.unsubscribe()).catch(() => {});
  event.target.submit();
});
showLocalTimes(document);
