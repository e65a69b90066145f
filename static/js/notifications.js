// The page of notification channels: subscribing this browser, and choosing what goes where.
import { call } from "./api.js";
import { toast } from "./page.js";

const button = document.getElementById("subscribe");
const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = { Android: "Android", iPhone: "iPhone", iPad: "iPad", Mac: "Mac", Windows: "Windows", Linux: "Linux" };
const named = (names) => Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];

async function subscribe() {
  if ((await Notification.requestPermission()) !== "granted") throw new Error(button.dataset.denied);
  const [{ pushManager }, { key }] = await Promise.all([navigator.serviceWorker.ready, call("GET", "channels/push-key")]);
  const options = { userVisibleOnly: true, applicationServerKey: key };
  // A subscription that was made with another server's key must be ended first.
  const subscription = await pushManager.subscribe(options).catch(async () => {
    await (await pushManager.getSubscription())?.unsubscribe();
    return pushManager.subscribe(options);
  });
  const name = [named(BROWSERS), named(SYSTEMS)].filter(Boolean).join(" · ") || undefined;
  await call("POST", "channels", { kind: "push", name, subscription });
  location.reload();
}

button.hidden = !(navigator.serviceWorker && window.PushManager);
document.getElementById("no-push").hidden = !button.hidden;
button.onclick = () => subscribe().catch((error) => toast(error.message));

let saving = Promise.resolve();
document.getElementById("channels")?.addEventListener("change", ({ target }) => {
  const card = target.closest("[data-channel]");
  const subscribed = [...card.querySelectorAll(":checked")].map((box) => box.value);
  // One after the other, so that an earlier choice never overtakes a later one.
  saving = saving.then(() => call("PATCH", `channels/${card.dataset.channel}`, { subscribed })).catch((error) => toast(error.message));
});
