// A region names, in data-live, the subjects of the events that make it out of date.
import { keepingState, loader } from "./partials.js";
import { showLocalTimes } from "./times.js";

const regions = [...document.querySelectorAll("[data-live]")].map((element) => {
  let shown;
  showLocalTimes(element);
  const load = loader(element.dataset.source, (html) => {
    if (html === shown) return;
    shown = html;
    keepingState(element, () => {
      element.innerHTML = html;
      showLocalTimes(element);
    });
    htmx.process(element);
  });
  return { subjects: element.dataset.live.split(" "), anyTopic: "anyTopic" in element.dataset, load };
});

export function refreshRegions(subject, isThisTopic) {
  for (const { subjects, anyTopic, load } of regions) {
    if (subjects.includes(subject) && (isThisTopic || anyTopic)) load();
  }
}
