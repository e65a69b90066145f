// A message counts as read once the end of the conversation has been in front of the person.
import { call } from "./api.js";
import { isAtTheEnd } from "./messages.js";

const PAUSE_MS = 500;

const { topic, read } = document.getElementById("topic").dataset;
const scroller = document.getElementById("scroller");
const conversation = document.getElementById("conversation");
let marked = Number(read);
let timer;

async function mark() {
  timer = null;
  const number = Number([...conversation.querySelectorAll(".message")].at(-1)?.dataset.number);
  const isSeen = !document.hidden && document.hasFocus() && scroller.checkVisibility() && isAtTheEnd();
  if (!isSeen || !(number > marked)) return;
  // If this fails, the next message or scroll tries again.
  await call("POST", `topics/${topic}/read`, { number }).then(() => (marked = number), () => {});
}

const markSoon = () => (timer ??= setTimeout(mark, PAUSE_MS));
new MutationObserver(markSoon).observe(conversation, { childList: true });
new ResizeObserver(markSoon).observe(scroller);
scroller.addEventListener("scroll", markSoon);
document.addEventListener("visibilitychange", markSoon);
addEventListener("focus", markSoon);
