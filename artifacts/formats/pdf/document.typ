// The design of a PDF. All of an agent's text comes from data.json as strings, and none of it is ever evaluated.
#let data = json("data.json")
#let colours = data.colours.pairs().map(((name, code)) => (name, rgb("#" + code))).to-dict()

#set document(title: data.title, date: none)
#set text(font: data.fonts, size: 11pt, fill: colours.ink, lang: data.language, hyphenate: false, ligatures: false)
#set text(region: "cn", size: 10.5pt) if data.language == "zh"
#set par(leading: if data.language == "zh" { 0.85em } else { 0.7em }, spacing: 1.25em)
#set page(paper: "a4", margin: 2.4cm, footer: context align(right, text(9pt, fill: colours.muted, counter(page).display())))
// A font's own superscripts would be copied out of the PDF as ordinary digits.
#set super(typographic: false)
#set list(marker: ([•], [–]), indent: 0.4em, body-indent: 0.6em)
#set enum(indent: 0.2em)
#set footnote.entry(indent: 0pt, separator: line(length: 30%, stroke: 0.5pt + colours.rule))
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading: set text(11pt)
#show heading.where(level: 1): set text(14pt, fill: colours.accent)
#show heading.where(level: 2): set text(12pt)
#show raw: set text(font: ("DejaVu Sans Mono", ..data.fonts), size: 8.5pt)
#show link: set text(fill: colours.accent)
// A word that is longer than its line would run off the page.
#show regex("[A-Za-z0-9_+=]{24,}"): it => it.text.clusters().map(box).join()

// Some Chinese fonts have no bold, so their strokes are thickened.
// A function that is made anew for each call must not refer to `data`, all of which would then be hashed each time.
#let lacks-bold = data.lacks_bold
#let bold(body) = text(weight: "bold", {
  show regex("\p{Han}+"): it => context text(stroke: if lacks-bold { 0.025em + text.fill }, it)
  body
})

#let spans(some) = for span in some {
  if span.footnote > 0 {
    let name = label("footnote-" + str(span.footnote))
    if span.is_first [#footnote(spans(data.footnotes.at(span.footnote - 1)))#name] else { footnote(name) }
    continue
  }
  let body = if span.code { raw(span.text) } else { span.text.split("\n").map(text).join(linebreak()) }
  if span.bold { body = bold(body) }
  if span.italic { body = emph(body) }
  if span.strike { body = strike(body) }
  if span.link != "" { link(span.link, body) } else { body }
}

#let blocks(some) = for one in some {
  if one.kind == "title" {
    block(below: 1.4em, width: 100%, inset: (bottom: 0.8em), stroke: (bottom: 1pt + colours.accent), text(22pt, bold([#spans(one.spans)])))
  } else if one.kind == "heading" {
    heading(level: one.number, bold([#spans(one.spans)]))
  } else if one.kind == "paragraph" {
    spans(one.spans)
    parbreak()
  } else if one.kind in ("bullets", "numbers") {
    let items = ()
    for item in one.children { items.push([#blocks(item)]) }
    if one.kind == "bullets" { list(tight: false, spacing: 0.9em, ..items) } else { enum(tight: false, spacing: 0.9em, start: one.number, ..items) }
  } else if one.kind == "quote" {
    block(inset: (left: 1em, y: 0.3em), stroke: (left: 2pt + colours.rule), text(fill: colours.muted, [#blocks(one.children.first())]))
  } else if one.kind == "code" {
    block(width: 100%, inset: 0.8em, fill: colours.tint, raw(one.spans.first().text, block: true))
  } else if one.kind == "table" {
    set text(one.size * 1pt)
    let (head, ..rows) = one.rows
    let whole = table(
      columns: one.widths.map(width => width * 1fr),
      align: one.alignments.map(name => (left: left, center: center, right: right).at(name)),
      inset: (x: 0.6em, y: 0.6em),
      stroke: (_, row) => (bottom: if row == 0 { 0.8pt + colours.accent } else { 0.5pt + colours.rule }),
      fill: (_, row) => if row == 0 { colours.tint },
      table.header(..head.map(spans).map(cell => bold([#cell]))),
      ..rows.join(default: ()).map(spans).map(cell => [#cell]),
    )
    // A short table stays on one page. One that is taller than a page would be printed over itself.
    if rows.len() > 12 { whole } else {
      layout(page => block(breakable: measure(whole, width: page.width).height > page.height / 2, whole))
    }
  } else if one.kind == "picture" {
    align(center, block(breakable: false, {
      image(str(one.number), width: one.width * 1pt)
      if one.spans != () { block(above: 0.7em, text(9pt, fill: colours.muted, spans(one.spans))) }
    }))
  } else {
    line(length: 100%, stroke: 0.5pt + colours.rule)
  }
}

#blocks(data.blocks)
