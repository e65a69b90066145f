// The picker that an @ opens. Chinese runs straight into a mention, so only an address's letters before it rule one out.
const BEGUN = /(?<![A-Za-z0-9._%+\-/])[@＠]([^@＠\n]{0,60})$/u;
const MENTION = /(?<![A-Za-z0-9._%+\-/])[@＠][\p{L}\p{N}_-]{2,60}/gu;
const IME_KEY_CODE = 229;

const fold = (text) => text.normalize("NFKC").toLowerCase();

/** Enter and the arrows also work an input method. Safari reports its last Enter afterwards, with this key code. */
export const isForTheInputMethod = (event) => event.isComposing || event.keyCode === IME_KEY_CODE;

/** Call it before anything else listens to the field's keys. It prevents the default of those that it takes. */
export function startMentions(text) {
  const list = document.getElementById("mentions");
  const hint = document.getElementById("mention-hint");
  let options = [];
  let start = -1;
  let dismissedAt = -1;
  let active;

  function activate(option) {
    active = option;
    for (const one of options) one.ariaSelected = String(one === option);
    list.hidden = !option;
    if (!option) return text.removeAttribute("aria-activedescendant");
    text.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  // A mention that is still being typed is no mistake while the picker has a name for it.
  function warn() {
    const names = options.map((one) => one.dataset.name);
    const known = [...names, ...list.dataset.others.split(" ")].map(fold);
    const prose = text.value.replace(/`[^`]*`/g, (code) => " ".repeat(code.length));
    const isWrong = (found) => !(active && found.index === start) && !known.some((name) => fold(prose.slice(found.index + 1)).startsWith(name));
    const [wrong] = [...prose.matchAll(MENTION)].find(isWrong) ?? [];
    hint.hidden = !wrong || !names.length;
    if (hint.hidden) return;
    const shared = (name) => [...new Set(fold(name))].filter((letter) => fold(wrong).includes(letter)).length / Math.max(name.length, wrong.length - 1);
    const nearest = names.toSorted((one, other) => shared(other) - shared(one))[0];
    const wording = shared(nearest) >= 0.5 ? hint.dataset.nearest : hint.dataset.unknown;
    hint.textContent = wording.replace(/\{(wrong|name)\}/g, (_field, name) => (name === "wrong" ? wrong : `@${nearest}`));
  }

  function update() {
    options = [...list.children];
    const begun = BEGUN.exec(text.value.slice(0, text.selectionStart));
    start = begun?.index ?? -1;
    if (start !== dismissedAt) dismissedAt = -1;
    const wanted = begun && start !== dismissedAt && !/^\s/.test(begun[1]) ? fold(begun[1]) : null;
    for (const one of options) one.hidden = wanted === null || !fold(one.dataset.name).includes(wanted);
    const shown = options.filter((one) => !one.hidden);
    activate(shown.find((one) => fold(one.dataset.name).startsWith(wanted)) ?? shown[0]);
    warn();
  }

  function dismiss() {
    dismissedAt = start;
    activate(undefined);
  }

  function choose(option) {
    text.setRangeText(`@${option.dataset.name} `, start, text.selectionStart, "end");
    text.dispatchEvent(new InputEvent("input"));
  }

  // Pinyin that is still being composed is no part of a name.
  text.addEventListener("input", (event) => event.isComposing || update());
  for (const type of ["compositionend", "click"]) text.addEventListener(type, update);
  text.addEventListener("keyup", ({ key }) => ["ArrowLeft", "ArrowRight", "Home", "End"].includes(key) && update());
  text.addEventListener("blur", () => activate(undefined));
  text.addEventListener("keydown", (event) => {
    if (!active || isForTheInputMethod(event) || event.shiftKey) return;
    const shown = options.filter((one) => !one.hidden);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) activate(shown.at((shown.indexOf(active) + step) % shown.length));
    else if (["Enter", "Tab"].includes(event.key)) choose(active);
    else if (event.key === "Escape") dismiss();
    else return;
    event.preventDefault();
  });
  text.form.addEventListener("sent", update);
  new MutationObserver(() => document.activeElement === text && update()).observe(list, { childList: true });
  // So that the field keeps the focus, and a phone its keyboard.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => target.closest("li") && choose(target.closest("li")));
}
