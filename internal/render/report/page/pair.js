// Two requests on one scale. Any two can be picked, so this repeats the
// alignment of internal/analysis/compare; a test holds the two to the same result.

/** @typedef {{a?: Row, b?: Row}} PairedRow */

/** Cuts rows before each that is as shallow as the first. @param {Row[]} rows */
function trees(rows) {
  /** @type {Row[][]} */
  const all = [];
  for (const row of rows) {
    if (row.depth === rows[0].depth) all.push([]);
    all[all.length - 1].push(row);
  }
  return all;
}

/** Pairs rows that have the same path of names. @param {Row[]} a @param {Row[]} b @returns {PairedRow[]} */
function align(a, b) {
  const matches = trees(a).map((tree) => ({ a: tree, b: /** @type {Row[]} */ ([]) }));
  let next = 0;
  for (const tree of trees(b)) {
    let i = matches.findIndex((match) => !match.b.length && match.a[0].name === tree[0].name);
    if (i < 0) {
      for (i = next; i < matches.length && !matches[i].b.length && matches[i].a[0].from < tree[0].from; ) i++;
      matches.splice(i, 0, { a: [], b: [] });
    }
    matches[i].b = tree;
    next = i + 1;
  }
  return matches.flatMap((match) => [{ a: match.a[0], b: match.b[0] }, ...align(match.a.slice(1), match.b.slice(1))]);
}

/** Says where the extra time went. @param {Detail} a @param {Detail} b */
function extraTime(a, b) {
  /** @type {Map<string, number>} */
  const gains = new Map();
  for (const { parts, sign } of [{ parts: a.parts, sign: 1 }, { parts: b.parts, sign: -1 }]) {
    parts.forEach((part, i) => {
      const where = i === 0 ? "outside any span" : `in ${part.name}`;
      gains.set(where, (gains.get(where) ?? 0) + sign * part.own);
    });
  }
  const ranked = [...gains].sort((x, y) => Math.abs(y[1]) - Math.abs(x[1])), least = Math.max(Math.abs(ranked[0][1]) / 10, 1);
  const telling = ranked.slice(0, 3).filter(([, ms]) => Math.abs(ms) >= least).map(([where, ms]) => `${signed(ms)} ${where}`);
  const extra = a.rows[0].ms - b.rows[0].ms;
  const total = Math.abs(extra) < 1 ? "as long as" : `${duration(Math.abs(extra))} ${extra > 0 ? "longer" : "less"} than`;
  return `A took ${total} B${telling.length ? ": " : ""}${new Intl.ListFormat("en-GB").format(telling)}.`;
}

/** @param {PairedRow} paired @param {number} scale */
function pairedLine({ a, b }, scale) {
  const side = (/** @type {string} */ letter, /** @type {Row | undefined} */ row) =>
    el("div", { class: "side" },
      el("span", { class: "dim" }, letter),
      el("span", { class: row?.error ? "number bad" : "number" }, row ? (row.error ? "✗ " : "") + lengthOf(row) : "–"),
      row?.cause ? el("span", { class: "cause", "data-cause": row.cause, title: row.cause }) : el("span"),
      row ? track(row, scale) : el("span", { class: "dim" }, a ? "only in A" : "only in B"));
  const difference = (a?.ms ?? 0) - (b?.ms ?? 0), tone = Math.abs(difference) < scale / 20 ? "dim" : difference > 0 ? "bad" : "good";
  return el("div", { class: "span line" },
    nameOf(/** @type {Row} */ (a ?? b)), el("div", { class: `number ${tone}` }, signed(difference)), el("div", {}, side("A", a), side("B", b)));
}

/** @param {PairedRow[]} rows */
function differences(rows) {
  return rows.flatMap(({ a, b }) => {
    if (!a || !b) return [];
    const inA = new Map(Object.entries(a.attributes)), inB = new Map(Object.entries(b.attributes));
    const keys = [...new Set([...inA.keys(), ...inB.keys()])].sort().filter((key) => inA.get(key) !== inB.get(key) && !index.notCompared.includes(key));
    return keys.map((key) => el("tr", {},
      el("td", {}, key, a.depth > 0 && el("span", { class: "dim" }, ` of ${a.name}`)),
      el("td", { class: "mono" }, inA.get(key) ?? "–"), el("td", { class: "mono" }, inB.get(key) ?? "–")));
  });
}

/** @returns {Promise<Node[]>} */
async function pairView() {
  const first = entryOf(param("a")), other = entryOf(param("b"));
  if (!first || !other) return nothingToShow("Pick two requests to compare.", "Tick their boxes in ");
  const [a, b] = await Promise.all([detailOf(first), detailOf(other)]);
  const rows = [{ a: a.rows[0], b: b.rows[0] }, ...align(a.rows.slice(1), b.rows.slice(1))], differing = differences(rows);
  const scale = Math.max(first.ms, other.ms) || 1;
  const about = (/** @type {string} */ letter, /** @type {Entry} */ entry, /** @type {Detail} */ detail) =>
    el("section", { class: "card" },
      el("h2", {}, el("span", { class: "letter" }, letter), el("a", { href: linkToRequest(entry) }, entry.name), " ", duration(entry.ms)),
      whenAndWho(entry), entry.error && el("p", { class: "bad" }, "✗ ", entry.error), ...sharesOf(detail));
  const heading = (/** @type {Child} */ words) => el("th", { scope: "col" }, words);
  return [
    el("div", {},
      el("h1", { tabindex: "-1" }, extraTime(a, b)),
      el("div", { class: "buttons actions" },
        el("a", { class: "button", href: linkTo({ view: "requests" }) }, "← Requests"),
        el("a", { class: "button", href: linkTo({ a: other.key, b: first.key }) }, "Swap A and B"))),
    el("div", { class: "sides" }, about("A", first, a), about("B", other, b)),
    el("section", { class: "card" },
      el("div", { class: "line" }, el("h2", {}, "Spans"), el("div", { class: "number dim small" }, "A − B"), el("div", { class: "side" }, ruler(scale))),
      ...rows.map((row) => pairedLine(row, scale))),
    el("section", { class: "card" }, differing.length === 0 ? el("h2", {}, "No attribute differs") : el("table", { id: "differences" },
      el("thead", {}, el("tr", {}, heading(el("h2", {}, "Attributes that differ")), heading("A"), heading("B"))), el("tbody", {}, ...differing))),
  ];
}
