// Markdown for a reply that is still being written, so that streaming costs the server no rendering.
// It makes only elements and text nodes, and no links. The server's own HTML replaces it when the reply ends.

const FENCE = /^\s*(`{3,}|~{3,})/;
const HEADING = /^(#{1,6}) +(.*)/;
const ITEM = /^(\s*)([-*+]|\d{1,9}[.)]) +(.*)/;
const RULE = /^\s*([-*_])( *\1){2,} *$/;
const TABLE_RULE = /^[\s|:-]+$/;
// A mark that is not closed yet runs to the end of the text.
const INLINE = /`([^`]*)(?:`|$)|\*\*(.*?)(?:\*\*|\*?$)|(?<![\w*])\*(?=\S)([^*]*)(?:\*|$)|~~(.+?)~~|!?\[([^\]]{0,300})\]\([^)]*\)?|(<br ?\/?>)/g;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function inline(text) {
  const nodes = [];
  let done = 0;
  for (const found of text.matchAll(INLINE)) {
    const kind = found.findIndex((group, place) => place && group !== undefined);
    const tag = [, "code", "strong", "em", "s", "u", "br"][kind];
    nodes.push(text.slice(done, found.index), element(tag, ...(tag === "code" ? [found[kind]] : tag === "br" ? [] : inline(found[kind]))));
    done = found.index + found[0].length;
  }
  return [...nodes, text.slice(done)];
}

const withBreaks = (lines) => lines.flatMap((line, place) => (place ? [element("br"), ...inline(line)] : inline(line)));
const cells = (line, tag) => element("tr", ...line.trim().replace(/^\||\|$/g, "").split("|").map((cell) => element(tag, ...inline(cell.trim()))));

function list(lines) {
  const open = [];
  for (const line of lines) {
    const [, indent, marker, text] = ITEM.exec(line) ?? [];
    if (!marker) {
      open.at(-1).list.lastChild.append(element("br"), ...inline(line.trim()));
      continue;
    }
    while (open.length > 1 && indent.length < open.at(-1).depth) open.pop();
    if (!open.length || indent.length > open.at(-1).depth) {
      const made = /\d/.test(marker) ? Object.assign(element("ol"), { start: parseInt(marker) }) : element("ul");
      open.at(-1)?.list.lastChild.append(made);
      open.push({ depth: indent.length, list: made });
    }
    open.at(-1).list.append(element("li", ...inline(text.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ "))));
  }
  return open[0].list;
}

/** The block that begins at line `at`, and the line after it. */
function blockAt(lines, at) {
  const line = lines[at];
  const until = (ends) => {
    let end = at + 1;
    while (end < lines.length && !ends(lines[end], end)) end++;
    return end;
  };
  const isTable = (place) => {
    const rule = lines[place + 1] ?? "";
    return lines[place].includes("|") && rule.includes("|") && rule.includes("-") && TABLE_RULE.test(rule);
  };
  const breaks = (next, place) => !next.trim() || FENCE.test(next) || HEADING.test(next) || isTable(place);
  let found, end;
  if ((found = FENCE.exec(line))) {
    end = until((next) => next.trim().startsWith(found[1]) && !/[^`~\s]/.test(next));
    return [element("pre", element("code", lines.slice(at + 1, end).join("\n"))), end + 1];
  }
  if ((found = HEADING.exec(line))) return [element(`h${found[1].length}`, ...inline(found[2])), at + 1];
  if (RULE.test(line)) return [element("hr"), at + 1];
  if (isTable(at)) {
    end = until((next) => !next.includes("|"));
    return [element("table", cells(line, "th"), ...lines.slice(at + 2, end).map((row) => cells(row, "td"))), end];
  }
  if (ITEM.test(line)) return [list(lines.slice(at, (end = until(breaks)))), end];
  if (line.startsWith(">")) {
    end = until((next) => !next.startsWith(">"));
    return [element("blockquote", ...withBreaks(lines.slice(at, end).map((one) => one.replace(/^> ?/, "")))), end];
  }
  end = until((next, place) => breaks(next, place) || ITEM.test(next) || next.startsWith(">"));
  return [element("p", ...withBreaks(lines.slice(at, end))), end];
}

/** Returns a function that shows a growing text in `target`. Blocks that are finished are not made again. */
export function renderer(target) {
  let [finishedLines, finishedBlocks] = [0, 0];
  return (text) => {
    const lines = text.split("\n");
    while (target.childNodes.length > finishedBlocks) target.lastChild.remove();
    for (let at = finishedLines; at < lines.length; ) {
      if (!lines[at].trim() && ++at) continue;
      const [block, end] = blockAt(lines, at);
      target.append(block);
      // The next two lines can still change where it ends, as a table's heading and its rule do.
      if ((at = end) < lines.length - 2) [finishedLines, finishedBlocks] = [end, target.childNodes.length];
    }
  };
}
