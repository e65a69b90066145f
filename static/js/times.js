// The server leaves each <time> empty, since only the browser knows the reader's zone.
export function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time:empty")) {
    const at = new Date(time.dateTime);
    const isToday = at.toDateString() === new Date().toDateString();
    const timeStyle = isToday && "seconds" in time.dataset ? "medium" : "short";
    time.textContent = at.toLocaleString([], { timeStyle, ...(isToday ? {} : { dateStyle: "medium" }) });
  }
}
