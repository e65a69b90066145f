// The service worker. It keeps no one's data: only a page to show while the server cannot be reached.
const CACHE = "offline";
const KEPT = ["/offline", "/static/css/base.css", "/static/css/layout.css", "/static/logo.svg"];

addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(KEPT)).then(skipWaiting));
});

addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  const isPage = event.request.destination === "document" && event.request.method === "GET" && !pathname.startsWith("/api/");
  if (isPage || KEPT.includes(pathname)) {
    event.respondWith(fetch(event.request).catch(() => caches.match(isPage ? KEPT[0] : pathname, { ignoreVary: true })));
  }
});

addEventListener("push", (event) => {
  const { title, body, tag, url } = event.data.json();
  event.waitUntil(registration.showNotification(title, { body, tag, data: url, icon: "/static/app-192.png" }));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  const url = new URL(event.notification.data, location).href;
  const open = (windows) => windows.find((one) => one.url === url)?.focus() ?? clients.openWindow(url);
  event.waitUntil(clients.matchAll({ type: "window", includeUncontrolled: true }).then(open));
});
