// The filters of the list, and their controls.

/**
 * @typedef {object} Filter
 * @property {string} label
 * @property {Changes} clearing
 * @property {(entry: Entry) => boolean} passes
 * @property {boolean} [chip] true if no control shows it
 */

const controls = {
  q: /** @type {HTMLInputElement} */ (byId("search")),
  cause: /** @type {HTMLSelectElement} */ (byId("cause")),
  kind: /** @type {HTMLSelectElement} */ (byId("kind")),
  failed: /** @type {HTMLInputElement} */ (byId("failed")),
};

function selection() {
  return index.selections.find((selected) => param(selected.param) === selected.value);
}

/** A selection has chosen its kinds already. */
function defaultKind() {
  return selection() ? "all" : index.counted;
}

function shownKind() {
  return param("kind") || defaultKind();
}

/** Returns the filters in force, but for the zoom. */
function activeFilters() {
  const selected = selection(), words = searchWords(), cause = param("cause"), kind = shownKind();
  /** @type {Filter[]} */
  const filters = [];
  if (selected) {
    const members = new Set(selected.members.map((i) => index.entries[i]));
    filters.push({ label: selected.label, clearing: noSelection, passes: (e) => members.has(e), chip: true });
  }
  if (words.length > 0) {
    filters.push({ label: `search: ${param("q")}`, clearing: { q: "" }, passes: (e) => hasWords(e, words) });
  }
  if (cause) {
    const passes = (/** @type {Entry} */ e) => e.cause === cause || shownCause(e) === cause;
    filters.push({ label: `cause: ${cause}`, clearing: { cause: "" }, passes });
  }
  if (kind !== "all") {
    filters.push({ label: `kind: ${kind}`, clearing: { kind: "all" }, passes: (e) => e.kind === kind });
  }
  if (param("failed")) {
    filters.push({ label: "failed only", clearing: { failed: "" }, passes: (e) => Boolean(e.error) });
  }
  return filters;
}

/** Returns one filter, or none. @returns {Filter[]} */
function zoomFilter() {
  const zoom = zoomed();
  if (!zoom) return [];
  const passes = (/** @type {Entry} */ e) => e.start <= zoom.to && e.start + e.ms >= zoom.from;
  const label = `zoom: ${moment(zoom.from).time} to ${moment(zoom.to).time}`;
  return [{ label, clearing: noZoom, passes, chip: true }];
}

/** @param {Filter[]} filters */
function passing(filters, entries = index.entries) {
  return entries.filter((entry) => filters.every((filter) => filter.passes(entry)));
}

/** @param {Filter[]} filters */
function showFilters(filters) {
  if (controls.q.value !== param("q")) controls.q.value = param("q");
  controls.cause.value = param("cause");
  controls.kind.value = shownKind();
  controls.failed.checked = param("failed") !== "";
  fill(byId("chips"), ...filters.filter((filter) => filter.chip).map(({ label, clearing }) =>
    el("a", { class: "button", href: linkTo(clearing), "aria-label": `Clear the filter ${label}` }, label, " ✕")));
}

/** Names the filters that emptied the list, and offers to clear them. @param {Filter[]} filters @returns {Child[]} */
function whyEmpty(filters) {
  const offers = filters.flatMap((filter) => {
    const hidden = passing(filters.filter((other) => other !== filter)).length;
    const clear = el("a", { class: "button", href: linkTo(filter.clearing) }, "Clear it");
    return hidden ? el("p", {}, "The filter ", el("strong", {}, filter.label), ` hides ${hidden}. `, clear) : [];
  });
  if (offers.length === 0 && index.entries.length > 0) {
    const clear = el("a", { class: "button", href: linkTo({ ...noFilters, ...noZoom, kind: "all" }) }, "Clear them");
    const labels = el("strong", {}, filters.map((filter) => filter.label).join(", "));
    offers.push(el("p", {}, "Together, these filters hide everything: ", labels, ". ", clear));
  }
  const cut = "This report holds only the slowest. For any other request, run klog2otel show --id.";
  return [...offers, index.cut && el("p", { class: "dim" }, cut)];
}

function listenToFilters() {
  const causes = new Set(index.entries.flatMap((entry) => [entry.cause, shownCause(entry)]));
  controls.cause.append(...[...causes].sort().map((cause) => el("option", {}, cause)));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("filters").addEventListener("input", () => adjust({
    q: controls.q.value,
    cause: controls.cause.value,
    kind: controls.kind.value === defaultKind() ? "" : controls.kind.value,
    failed: controls.failed.checked ? "1" : "",
  }));
}
