// One request: its waterfall, its attributes and the log's own text.

/** @param {Row} row @param {number} scale the time that the whole width stands for */
function track(row, scale) {
  const bar = el("div", { class: "bar", "data-cause": row.cause });
  bar.classList.toggle("gap", Boolean(row.gap) && row.cause === "unknown");
  bar.classList.toggle("bound", Boolean(row.bound));
  bar.style.left = `${(100 * row.from) / scale}%`;
  bar.style.width = `${(100 * row.ms) / scale}%`;
  return el("div", { class: "track" }, bar);
}

/** @param {number} scale */
function ruler(scale) {
  return el("div", { class: "ruler", "aria-hidden": "true" }, ...["0", duration(scale / 2), duration(scale)].map((label) => el("span", {}, label)));
}

/** @param {Row} row @param {Child[]} remarks */
function nameOf(row, ...remarks) {
  const name = el("div", { class: row.gap ? "name dim" : "name" }, row.name, ...remarks);
  name.style.setProperty("--depth", String(row.depth));
  return name;
}

/** @param {Row} row */
function lengthOf(row) {
  return (row.bound ? "≤" : "") + duration(row.ms);
}

/** @param {Detail} detail */
function sharesOf({ shares }) {
  const bar = el("div", { class: "shares" }, ...shares.map((share) => {
    const part = el("div", { "data-cause": share.cause });
    part.style.flex = `${share.ms} 0 0`;
    return part;
  }));
  const items = shares.map((share) => el("li", {}, causeLabel(share.cause), " ", el("strong", {}, share.percent), " ", el("span", { class: "dim" }, duration(share.ms))));
  return [bar, el("ul", { class: "legend" }, ...items)];
}

/** @param {Entry} entry */
function whenAndWho(entry) {
  const began = moment(entry.start);
  const parts = [`${began.date} ${began.precise} ${began.zone}`, entry.object, entry.user, entry.client, entry.kind !== "request" && entry.kind];
  return el("p", { class: "dim" }, parts.filter(Boolean).join(" · "));
}

/** @param {Row[]} rows */
function waterfall(rows) {
  const scale = rows[0].ms || 1;
  return rows.map((row, i) => {
    const passedUp = row.error && rows.slice(i + 1).some((later) => later.error === row.error);
    const name = nameOf(row, row.note && el("small", { class: "dim" }, row.note), row.error && !passedUp && el("small", { class: "bad" }, "✗ ", row.error));
    const cells = [name, el("div", { class: "dim small" }, row.cause && causeLabel(row.cause)), el("div", { class: "number" }, lengthOf(row)), track(row, scale)];
    if (row.gap) return el("div", { class: "span line" }, ...cells);
    const attributes = Object.entries(row.attributes).flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, value)]);
    return el("details", { class: "span" }, el("summary", { class: "line" }, ...cells), el("dl", {}, ...attributes));
  });
}

/** Returns the median of the others of its operation, as compare --request does. @param {Entry} entry @returns {Entry | undefined} */
function typicalFor(entry) {
  const others = index.requests.filter((other) => other.name === entry.name && other !== entry && other.kind !== "long-running").reverse();
  const candidates = others.some((other) => !other.error) ? others.filter((other) => !other.error) : others;
  return candidates[Math.floor((candidates.length - 1) / 2)];
}

/** @param {string} title @param {string} advice */
function nothingToShow(title, advice) {
  const list = el("a", { href: linkTo({ view: "requests", key: "" }) }, "the list");
  return [el("div", {}, el("h1", { tabindex: "-1" }, title), el("p", { class: "dim" }, advice, list, "."))];
}

/** @returns {Promise<Node[]>} */
async function requestView() {
  const entry = entryOf(param("key"));
  if (!entry) return nothingToShow("This report has no such request.", "Look for it in ");
  const detail = await detailOf(entry), typical = typicalFor(entry), stall = index.stalls[entry.stall];
  const button = (/** @type {string} */ words, /** @type {Record<string, string>} */ changes) => el("a", { class: "button", href: linkTo({ key: "", ...changes }) }, words);
  const card = (/** @type {string} */ title, /** @type {string} */ remark, /** @type {Child[]} */ ...content) =>
    el("section", { class: "card" }, el("div", { class: "heading" }, el("h2", {}, title), el("p", { class: "dim small" }, remark)), ...content);
  return [
    el("div", {},
      el("h1", { tabindex: "-1" }, `${entry.name} ${entry.error ? "failed after" : "took"} ${duration(entry.ms)}`),
      whenAndWho(entry),
      el("p", { class: "mono dim" }, entry.id),
      ...sharesOf(detail),
      el("div", { class: "buttons actions" },
        button("← Requests", { view: "requests" }),
        typical && button("Compare with the median", { view: "compare", a: entry.key, b: typical.key }),
        button("Compare with…", { view: "requests", a: entry.key, b: "" }))),
    ...(stall ? [el("p", { class: "notice" }, "It fell in the ", el("a", { href: linkToStall(entry.stall) }, stall.words), ".",
      entry.cause === "unknown" && " The log names no cause for it, so that one is inferred.")] : []),
    card("Waterfall", "Open a span for its attributes.", el("div", { class: "line" }, ruler(entry.ms)), ...waterfall(detail.rows)),
    card("In the log", detail.source, detail.text ? el("pre", {}, detail.text) : el("p", { class: "dim" }, "It printed no block: only the audit log knows it.")),
  ];
}
