// The list of requests: its filters, its order, and the two that are picked.

const rowsAtOnce = 100;
const sortKeys = /** @type {const} */ (["ms", "name", "cause", "start", "client", "object"]);
const controls = {
  q: /** @type {HTMLInputElement} */ (byId("search")),
  cause: /** @type {HTMLSelectElement} */ (byId("cause")),
  kind: /** @type {HTMLSelectElement} */ (byId("kind")),
  failed: /** @type {HTMLInputElement} */ (byId("failed")),
};

/** @type {Entry[]} */
let listed = [];

/** The filters and the order that the rows were made for. */
let listedFor = "";

/** Returns the requests that pass all filters but the timeline's. */
function filtered() {
  const words = param("q").toLowerCase().split(/\s+/).filter(Boolean);
  const kind = param("kind") || index.counted;
  const [cause, failed, operation, client, webhook, stall] = ["cause", "failed", "operation", "client", "webhook", "stall"].map(param);
  const hasWords = (/** @type {Entry} */ e) => {
    const text = [e.id, e.id.replaceAll("-", ""), e.name, e.object, e.client, e.user, e.error, e.webhooks].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return index.requests.filter((e) =>
    (kind === "all" || e.kind === kind) && (!cause || e.cause === cause || shownCause(e) === cause) && (!failed || e.error) &&
    (!operation || e.name === operation) && (!client || (e.client || "(none)") === client) && (!webhook || e.webhooks?.includes(webhook)) &&
    (!stall || e.stall === Number(stall)) && (words.length === 0 || hasWords(e)));
}

function showFilters() {
  if (controls.q.value !== param("q")) controls.q.value = param("q");
  controls.cause.value = param("cause");
  controls.kind.value = param("kind") || index.counted;
  controls.failed.checked = param("failed") !== "";
  fill(byId("chips"), ...["operation", "client", "webhook", "stall"].filter(param).map((name) => {
    const words = (name === "stall" && index.stalls[Number(param(name))]?.words) || `${name}: ${param(name)}`;
    return el("a", { class: "button", href: linkTo({ [name]: "" }), "aria-label": `Remove the filter ${words}` }, words, " ✕");
  }));
}

function order() {
  const key = sortKeys.find((name) => name === param("sort")) ?? "ms";
  return { key, descending: (key === "ms") !== (param("reverse") !== "") };
}

/** @param {Entry[]} entries */
function showList(entries) {
  const wanted = linkTo({ view: "", key: "", a: "", b: "" });
  if (wanted !== listedFor) { // picking keeps the rows, and the focus among them
    const { key, descending } = order(), value = (/** @type {Entry} */ e) => (key === "cause" ? shownCause(e) : e[key]);
    listedFor = wanted;
    listed = entries.toSorted((a, b) => (descending ? -1 : 1) * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
    for (const th of byId("list").querySelectorAll("th")) th.ariaSort = th.dataset.sort !== key ? null : descending ? "descending" : "ascending";
    fill(byId("matches"), listed.length === 0 ? "Nothing matches" : count(listed.length, (param("kind") || index.counted) === "request" ? "request" : "trace"));
    fill(byId("rows"));
    showMore();
  }
  showPicks();
}

function showMore() {
  const rows = byId("rows"), sameDay = moment(wholeRange.from).date === moment(wholeRange.to).date;
  for (const entry of listed.slice(rows.childElementCount, rows.childElementCount + rowsAtOnce)) {
    const began = moment(entry.start);
    rows.append(el("tr", {},
      el("td", {}, el("input", { type: "checkbox", value: entry.key, "aria-label": `Pick ${entry.name} at ${began.precise}` })),
      el("td", { class: entry.error ? "bad" : "", title: entry.error ?? entry.name }, entry.error && "✗ ", el("a", { "data-key": entry.key }, entry.name)),
      el("td", { class: "number" }, duration(entry.ms)),
      el("td", {}, causeOf(entry)),
      el("td", { class: "spare" }, sameDay ? began.precise : `${began.date} ${began.time}`),
      el("td", { class: "spare", title: entry.client }, entry.client),
      el("td", { class: "wide dim", title: entry.object }, el("bdi", {}, entry.object))));
  }
  byId("more").hidden = rows.childElementCount >= listed.length;
}

function picked() {
  return [param("a"), param("b")].filter(entryOf);
}

/** Also renews the links, which carry the picks. */
function showPicks() {
  const keys = picked();
  for (const box of byId("rows").querySelectorAll("input")) box.checked = keys.includes(box.value);
  for (const link of byId("rows").querySelectorAll("a")) link.href = linkTo({ view: "request", key: link.dataset.key ?? "" });
  const compare = el("a", { id: "compare", class: "button primary", href: linkTo({ view: "compare" }) }, "Compare the two");
  fill(byId("picks"), ["Pick two to compare", "Pick one more to compare", compare][keys.length]);
}

function listenToList() {
  const causes = new Set(index.requests.flatMap((entry) => [entry.cause, shownCause(entry)]));
  controls.cause.append(...[...causes].sort().map((cause) => el("option", {}, cause)));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("filters").addEventListener("input", () => {
    const kind = controls.kind.value === index.counted ? "" : controls.kind.value;
    adjust({ q: controls.q.value, cause: controls.cause.value, kind, failed: controls.failed.checked ? "1" : "" });
  });
  for (const th of byId("list").querySelectorAll("th")) {
    const sort = th.dataset.sort ?? "";
    th.querySelector("button")?.addEventListener("click", () => adjust({ sort, reverse: sort === order().key && !param("reverse") ? "1" : "" }));
  }
  byId("rows").addEventListener("change", (event) => {
    const box = /** @type {HTMLInputElement} */ (event.target), others = picked().filter((key) => key !== box.value);
    const [a = "", b = ""] = box.checked ? [...others.slice(0, 1), box.value] : others;
    adjust({ a, b });
  });
  byId("more").addEventListener("click", () => {
    const first = byId("rows").childElementCount;
    showMore();
    showPicks();
    byId("rows").children[first].querySelector("a")?.focus();
  });
}
