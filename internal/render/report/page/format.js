// Building elements and spelling numbers. Text reaches the page only as text nodes.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} cause @param {string} words */
function causeLabel(cause, words = cause) {
  return el("span", { class: "cause", "data-cause": cause }, words);
}

/** Spells a duration as the terminal does. @param {number} ms @returns {string} */
function duration(ms) {
  const two = (/** @type {number} */ n) => String(n).padStart(2, "0");
  const seconds = Math.round(ms / 1000), minutes = Math.round(ms / 60000);
  if (ms < 0) return "-" + duration(-ms);
  if (ms < 1000) return `${Math.floor(ms + 1e-7)}ms`;
  if (ms < 9995) return `${(ms / 1000).toFixed(2)}s`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${two(seconds % 60)}s`;
  return `${Math.floor(minutes / 60)}h${two(minutes % 60)}m`;
}

/** @param {number} ms */
function signed(ms) {
  return Math.abs(ms) < 1 ? "0ms" : (ms > 0 ? "+" : "") + duration(ms);
}

/** @param {number} n @param {string} noun */
function count(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} at */
function zoneAt(at) {
  return index.zones.findLast((zone) => zone.from <= at) ?? index.zones[0];
}

/** Spells an instant in the log's zone. @param {number} at */
function moment(at) {
  const zone = zoneAt(at);
  const [date, precise] = new Date(at + zone.offset).toISOString().slice(0, -1).split("T");
  return { date, precise, time: precise.slice(0, 8), zone: zone.name };
}
