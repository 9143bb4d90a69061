// The report's data. Go's data.go, entry.go, detail.go and timeline.go have the same types.

/**
 * @typedef {{from: number, to: number}} Stretch
 *
 * @typedef {object} Entry
 * @property {string} key
 * @property {string} id
 * @property {string} [trace] the trace id, unless it is id without the dashes
 * @property {string} name
 * @property {"request" | "quick-failure" | "background" | "database-call" | "long-running"} kind
 * @property {number} start
 * @property {number} ms
 * @property {string} cause
 * @property {number} stall an index in stalls, or -1
 * @property {string} client
 * @property {string} object
 * @property {string} [error]
 * @property {boolean} [failedOpen]
 *
 * @typedef {object} Selected the traces behind a count in the summary
 * @property {string} param
 * @property {string} value
 * @property {string} label
 * @property {string} count total, in words
 * @property {number} total
 * @property {number[]} members indexes in entries; fewer than total if the report is cut
 *
 * @typedef {Stretch & {cause: string, words: string, link: string}} Stall
 * @typedef {Stretch & {words: string, source: string, text: string}} EventMark
 *
 * @typedef {object} Index
 * @property {Entry[]} entries
 * @property {boolean} cut whether some traces have no entry
 * @property {Entry["kind"]} counted the kind that the summary is about
 * @property {Selected[]} selections
 * @property {Stall[]} stalls
 * @property {EventMark[]} events
 * @property {Stretch} [whole] absent if there is nothing to draw
 * @property {{label: string, words: string, periods: Stretch[], link: string}[]} findings
 * @property {{from: number, step: number, lines: {client: string, perSecond: number[]}[]}} load
 * @property {{from: number, offset: number, name: string}[]} zones
 * @property {string[]} notCompared
 * @property {string} estimateLegend
 * @property {number} detailsInPack
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {number} slot the same for rows of two requests that belong side by side
 * @property {number} depth
 * @property {number} from
 * @property {number} ms
 * @property {string} length ms, in words
 * @property {string} cause
 * @property {boolean} [gap]
 * @property {boolean} [bound]
 * @property {boolean} [estimate]
 * @property {string} [note]
 * @property {string} [error]
 * @property {{words: string, at: number[]}[]} [events]
 * @property {Record<string, string>} attributes
 *
 * @typedef {object} Comparison what "compare --request" says
 * @property {number} against an index in entries
 * @property {string[]} notes the headline first
 * @property {[number, number][]} rows indexes in the rows of both, or -1
 *
 * @typedef {object} Detail
 * @property {string} headline
 * @property {string[]} about
 * @property {Row[]} rows the whole request first
 * @property {{cause: string, ms: number, percent: string}[]} shares
 * @property {{name: string, own: number}[]} parts
 * @property {Comparison} [typical]
 * @property {number[]} findings indexes in those of the Index
 * @property {string} source
 * @property {string} text
 * @property {string} markdown
 *
 * @typedef {[label: string, text: string]} Fact
 */

/** @type {{index: string, facts: string, details: string[]}} */
const packs = JSON.parse(byId("data").textContent);

/** @type {Index} */
let index;

/** Returns a pack's JSON. @param {string} base64 */
function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).text();
}

/** @param {Entry} entry @returns {Promise<Detail>} */
async function detailOf(entry) {
  const i = index.entries.indexOf(entry);
  return JSON.parse(await unpack(packs.details[Math.floor(i / index.detailsInPack)]))[i % index.detailsInPack];
}

/** @param {string} key */
function entryOf(key) {
  return index.entries.find((entry) => entry.key === key);
}

/** @param {Entry} entry */
function traceIdOf(entry) {
  return entry.trace ?? entry.id.replaceAll("-", "");
}

/** A request of unknown cause is shown with that of the stall that it fell in. @param {Entry} entry */
function shownCause(entry) {
  return entry.stall >= 0 ? index.stalls[entry.stall].cause : entry.cause;
}

/** @param {Entry} entry */
function causeOf(entry) {
  const cause = shownCause(entry);
  return causeLabel(cause, cause === entry.cause ? cause : `${cause} (inferred)`);
}
