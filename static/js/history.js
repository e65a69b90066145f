// Earlier and later messages load as their end of the conversation comes into view.
import { headers } from "./api.js";
import { toast } from "./page.js";
import { showLocalTimes } from "./times.js";

const scroller = document.getElementById("scroller");
const conversation = document.getElementById("conversation");

const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => load(entry.target)),
  { root: scroller, rootMargin: "400px" },
);
const watchEnds = () => conversation.querySelectorAll("[data-more]").forEach((end) => watcher.observe(end));

async function load(end) {
  if (end.ariaBusy) return;
  end.ariaBusy = "true";
  try {
    const response = await fetch(end.dataset.more, { headers });
    if (response.redirected || !response.ok) throw new Error();
    const { content } = Object.assign(document.createElement("template"), { innerHTML: await response.text() });
    const added = [...content.children];
    showLocalTimes(content);
    const anchor = conversation.querySelector(".message");
    const before = anchor.getBoundingClientRect().top;
    watcher.unobserve(end);
    end.replaceWith(content);
    // What the reader is looking at stays where it is.
    scroller.scrollTop += anchor.getBoundingClientRect().top - before;
    added.forEach((one) => htmx.process(one));
    watchEnds();
  } catch {
    end.ariaBusy = null;
    toast(document.body.dataset.offline);
  }
}

conversation.addEventListener("click", ({ target }) => target.dataset.more && load(target));
// Once the conversation has been scrolled to where it opens.
requestAnimationFrame(() => requestAnimationFrame(watchEnds));
