// The report's data, and the state of the page, which is all in the URL's fragment.
// Times are milliseconds.

/**
 * @typedef {object} Entry
 * @property {string} key
 * @property {string} id
 * @property {string} name
 * @property {"request" | "background" | "long-running"} kind
 * @property {number} start
 * @property {number} ms
 * @property {string} cause
 * @property {number} stall an index in stalls, or -1
 * @property {string} client
 * @property {string} object
 * @property {string} [user]
 * @property {string} [error]
 * @property {string[]} [webhooks]
 *
 * @typedef {object} Index
 * @property {Entry[]} requests the slowest first
 * @property {string} counted the kind that the summary is about
 * @property {{start: number, end: number, cause: string, words: string}[]} stalls
 * @property {{time: number, words: string}[]} events
 * @property {{from: number, offset: number, name: string}[]} zones
 * @property {string[]} notCompared
 * @property {number} detailsInPack
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {number} depth
 * @property {number} from
 * @property {number} ms
 * @property {string} cause
 * @property {boolean} [gap]
 * @property {boolean} [bound]
 * @property {string} [note]
 * @property {string} [error]
 * @property {Record<string, string>} attributes
 *
 * @typedef {object} Detail
 * @property {Row[]} rows the whole request first
 * @property {{cause: string, ms: number, percent: string}[]} shares
 * @property {{name: string, own: number}[]} parts the whole request first
 * @property {string} source
 * @property {string} text
 */

/** @type {{index: string, details: string[]}} */
const packs = JSON.parse(byId("data").textContent);

/** @type {Index} */
let index;

/** Returns a pack's lines of JSON. @param {string} base64 */
async function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const text = await new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).text();
  return text.split("\n");
}

/** @param {Entry} entry @returns {Promise<Detail>} */
async function detailOf(entry) {
  const i = index.requests.indexOf(entry);
  const lines = await unpack(packs.details[Math.floor(i / index.detailsInPack)]);
  return JSON.parse(lines[i % index.detailsInPack]);
}

/** @param {string} key */
function entryOf(key) {
  return index.requests.find((entry) => entry.key === key);
}

/** A request of unknown cause takes that of the stall that it fell in. @param {Entry} entry */
function shownCause(entry) {
  return entry.stall >= 0 ? index.stalls[entry.stall].cause : entry.cause;
}

/** @param {Entry} entry */
function causeOf(entry) {
  const cause = shownCause(entry);
  return causeLabel(cause, cause === entry.cause ? cause : `${cause} (inferred)`);
}

let state = new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
function param(name) {
  return state.get(name) ?? "";
}

/** Returns the fragment for the state with some changes; "" removes. @param {Record<string, string>} changes */
function linkTo(changes) {
  const next = new URLSearchParams(state);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") next.delete(name);
    else next.set(name, value);
  }
  return "#" + next;
}

/** Changes the state without a new entry in the browser's history. @param {Record<string, string>} changes */
function adjust(changes) {
  const link = linkTo(changes);
  state = new URLSearchParams(link.slice(1));
  location.replace(link);
}

/** The parameters that narrow the list, all unset. */
const noFilters = { q: "", cause: "", kind: "", failed: "", operation: "", client: "", webhook: "", stall: "", from: "", to: "" };

/** @param {number} stall */
function linkToStall(stall) {
  return linkTo({ ...noFilters, view: "requests", key: "", kind: "all", stall: String(stall) });
}

/** @param {Entry} entry */
function linkToRequest(entry) {
  return linkTo({ view: "request", key: entry.key });
}
