// The server leaves each <time> empty, since only the browser knows what day it is for the reader.
const timeZone = document.body.dataset.zone || undefined;
const language = document.documentElement.lang;
// The reader's own kind of English, say, where they have one.
const locale = navigator.languages.find((one) => one.slice(0, 2) === language.slice(0, 2)) ?? language;
const dayOf = (moment) => moment.toLocaleDateString(locale, { timeZone });

export function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time:empty")) {
    const at = new Date(time.dateTime);
    const isToday = dayOf(at) === dayOf(new Date());
    const timeStyle = isToday && "seconds" in time.dataset ? "medium" : "short";
    time.textContent = at.toLocaleString(locale, { timeZone, timeStyle, ...(isToday ? {} : { dateStyle: "medium" }) });
    time.title = at.toLocaleString(locale, { timeZone, dateStyle: "full", timeStyle: "long" });
  }
}
