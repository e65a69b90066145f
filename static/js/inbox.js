// The sidebar lists what needs the person. This carries that to the tab's title, the app's icon and notifications.
import { call } from "./api.js";

let title = document.title;
const sidebar = document.getElementById("chats");
const button = document.getElementById("allow-notifications");
const itemIds = () => document.getElementById("to-inbox").dataset.items.split(" ").filter(Boolean);
const known = new Set(itemIds());

function showCount() {
  const count = itemIds().length;
  document.title = count ? `(${count}) ${title}` : title;
  navigator.setAppBadge?.(count).catch(() => {});
}

export function retitle(old, now) {
  title = title.replace(old ?? now, () => now);
  showCount();
}

async function notify() {
  const news = itemIds().filter((id) => !known.has(id));
  news.forEach((id) => known.add(id));
  if (!news.length || document.hasFocus() || window.Notification?.permission !== "granted") return;
  // Through the worker, since phones allow no other way. The tag keeps several tabs from each showing it.
  const [worker, { results }] = await Promise.all([navigator.serviceWorker.ready, call("GET", "inbox?everywhere=true")]);
  if (await worker.pushManager?.getSubscription()) return; // The server tells this browser itself.
  for (const { id, topic, text } of results.filter((item) => news.includes(item.id))) {
    const options = { tag: id, body: text.slice(0, 200), icon: "/static/app-192.png", data: `/topics/${topic.id}` };
    await worker.showNotification(topic.title, options);
  }
}

new MutationObserver(() => {
  showCount();
  notify().catch(() => {});
}).observe(sidebar, { childList: true });
showCount();

if (button && navigator.serviceWorker && window.Notification?.permission === "default") {
  button.hidden = false;
  button.onclick = async () => (button.hidden = (await Notification.requestPermission()) !== "default");
}
