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

const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
const whole = new Intl.DateTimeFormat(locale, { timeZone, dateStyle: "full" });

/** "Today", "Yesterday", or the whole date. */
export function dayNameOf(moment) {
  const name = whole.format(moment);
  const daysAgo = [0, 1].find((days) => whole.format(Date.now() - days * 86_400_000) === name);
  return daysAgo === undefined ? name : relative.format(-daysAgo, "day");
}
