// The line that says what each agent is doing. The server renders who is at work, and frames name their tool calls.
const activity = document.querySelector(".activity");
const wordings = new Map([...document.getElementById("actions").content.children].flatMap((one) => one.dataset.tools.split(" ").map((tool) => [tool, one.textContent])));
const actions = new Map();

function show() {
  for (const line of activity.querySelectorAll("[data-turn]")) {
    const text = actions.get(line.dataset.turn) ?? "";
    if (line.textContent !== text) line.textContent = text;
  }
}

export function showAction({ id, tool, subject }) {
  actions.set(id, wordings.get(tool)?.replace("{subject}", () => subject));
  show();
}

export const forgetActionOf = (turn) => actions.delete(turn) && show();

new MutationObserver(show).observe(activity, { childList: true });
