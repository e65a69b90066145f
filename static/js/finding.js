// A link from a search names the word that was found. This marks it, and brings it into view.
const word = new URLSearchParams(location.search).get("find")?.slice(0, 100);

/** Returns whether there is nothing more to look for. */
export function showFound(container) {
  if (!word) return true;
  const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const found = pattern.exec(node.data);
    if (!found || !node.parentElement.checkVisibility()) continue;
    const [range, mark] = [new Range(), Object.assign(document.createElement("mark"), { id: "found" })];
    range.setStart(node, found.index);
    range.setEnd(node, found.index + found[0].length);
    range.surroundContents(mark);
    mark.scrollIntoView({ block: "center", inline: "center" });
    return true;
  }
  return false;
}
