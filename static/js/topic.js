// The topic page.
import { feed } from "./app.js";
import { forgetActionOf, showAction } from "./activity.js";
import { startComposer } from "./composer.js";
import "./criteria.js";
import "./dialogs.js";
import "./editing.js";
import "./history.js";
import { addDelta, showMessage } from "./messages.js";
import { retitle } from "./inbox.js";
import { showPane, toastOnNextPage } from "./page.js";
import "./reading.js";

const { topic, team, deleted } = document.getElementById("topic").dataset;

feed.addEventListener("message.delta", ({ detail }) => {
  addDelta(detail);
  forgetActionOf(document.getElementById(`message-${detail.id}`)?.dataset.turn);
});
feed.addEventListener("turn.acting", ({ detail }) => showAction(detail));
feed.addEventListener("event", ({ detail: { type, data } }) => {
  const [subject] = type.split(".");
  if (data.topic === topic && subject === "message") showMessage(data.id, data.status);
  if (data.topic === topic && subject === "approval") showMessage(data.message);
  if (type === "artifact.removed" && document.querySelector(`#preview [href*="${data.id}"]`)) {
    document.getElementById("preview").close();
    document.getElementById("preview").replaceChildren();
  }
  if (type === "topic.removed" && data.id === topic) {
    location.replace(`/teams/${team}`);
    toastOnNextPage(deleted.replace("{title}", () => data.title));
  }
  // The composer itself depends on these, and its draft is kept.
  const changed = [topic, team].includes(data.id) ? Object.keys(data.was ?? {}) : [];
  if (changed.some((field) => ["archived", "members", "lead"].includes(field))) location.reload();
  if (type === "topic.updated" && data.id === topic) {
    document.querySelector("#rename input").defaultValue = data.title;
    retitle(data.was.title, data.title);
  }
});

const widen = document.getElementById("widen");
widen.addEventListener("click", () => (widen.ariaPressed = String(widen.ariaPressed !== "true")));

startComposer(topic);
if (location.hash === "#delivery") showPane("panel");
