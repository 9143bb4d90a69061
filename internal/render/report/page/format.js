// Spelling numbers and times. Times and lengths are milliseconds throughout.

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;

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

/** @param {Stretch} stretch */
function period({ from, to }) {
  const start = moment(from), end = moment(to);
  return `${start.date} ${start.time} to ${end.date === start.date ? "" : end.date + " "}${end.time} ${end.zone}`;
}
