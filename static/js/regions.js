// A region names, in data-live, the subjects or types of the events that make it out of date.
import { keepingState, loader } from "./partials.js";
import { showLocalTimes } from "./times.js";

const regions = [...document.querySelectorAll("[data-live]")].map((element) => {
  const { live, source, pause, anyTopic } = element.dataset;
  let shown;
  const show = (html) => {
    if (html === shown) return;
    shown = html;
    keepingState(element, () => {
      element.innerHTML = html;
      showLocalTimes(element);
    });
    window.htmx?.process(element);
  };
  return { causes: live.split(" "), anyTopic: anyTopic !== undefined, load: loader(source, show, Number(pause)) };
});

export function refreshRegions(type, isThisTopic) {
  for (const { causes, anyTopic, load } of regions) {
    if ((causes.includes(type) || causes.includes(type.split(".")[0])) && (isThisTopic || anyTopic)) load();
  }
}
