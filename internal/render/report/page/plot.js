// Draws the timeline: each request at its start and its duration, over the stalls.

/**
 * @typedef {object} Plot
 * @property {(time: number) => number} x
 * @property {(x: number) => number} time
 * @property {{x: number, y: number, entry: Entry}[]} marks
 * @property {number} top of the marks; etcd's warnings are above
 */

/** Returns the colour and the shape that the style sheet gives. @param {string} variable @param {string} cause */
function look(variable, cause = "") {
  const probe = document.body.appendChild(el("i", { "data-cause": cause }));
  probe.style.color = `var(${variable})`;
  const style = getComputedStyle(probe);
  const corners = style.getPropertyValue("--shape").split(",").map((corner) => corner.trim().split(" ").map((n) => parseFloat(n) / 100 - 0.5));
  const result = { colour: style.color, corners };
  probe.remove();
  return result;
}

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const roundSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500], ...[1, 2, 5, 10, 30].map((n) => n * second), ...[1, 2, 5, 10, 30].map((n) => n * minute),
  ...[1, 2, 6, 12].map((n) => n * hour), ...[1, 2, 7, 30, 90, 365].map((n) => n * day),
];

/** @param {number} from @param {number} to @param {number} most */
function timeTicks(from, to, most) {
  const least = (to - from) / most, step = roundSteps.find((s) => s >= least) ?? least, offset = zoneAt(from).offset, ticks = [];
  for (let time = Math.ceil((from + offset) / step) * step - offset; time <= to; time += step) {
    const m = moment(time);
    ticks.push({ time, label: step >= day || m.precise === "00:00:00.000" ? m.date : step >= minute ? m.time.slice(0, 5) : step >= second ? m.time : m.precise });
  }
  return ticks;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Entry[]} entries the slowest first
 * @param {{from: number, to: number}} range
 * @returns {Plot}
 */
function drawPlot(canvas, entries, { from, to }) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  const left = 46, right = width - 8, top = index.events.length ? 22 : 8, bottom = height - 30;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;

  const shortest = entries.reduce((least, entry) => Math.min(least, entry.ms), 500), longest = entries.reduce((most, entry) => Math.max(most, entry.ms), second);
  const low = Math.log(Math.max(shortest, 1) / 1.2), high = Math.log(longest * 1.2);
  const x = (/** @type {number} */ time) => left + ((time - from) / (to - from)) * (right - left);
  const y = (/** @type {number} */ ms) => bottom - ((Math.log(Math.max(ms, 1)) - low) / (high - low)) * (bottom - top);
  const line = look("--line").colour, dim = look("--dim").colour, bad = look("--bad").colour;

  pen.textAlign = "right";
  let lastY = Infinity;
  for (const ms of roundSteps) {
    if (y(ms) > bottom || y(ms) < top || lastY - y(ms) < 20) continue;
    lastY = Math.round(y(ms));
    pen.fillStyle = line;
    pen.fillRect(left, lastY, right - left, 1);
    pen.fillStyle = dim;
    pen.fillText(duration(ms).replace(/\.0+s$/, "s").replace(/00[sm]$/, ""), left - 6, lastY + 4);
  }
  pen.textAlign = "center";
  for (const tick of timeTicks(from, to, (right - left) / 80)) {
    const half = pen.measureText(tick.label).width / 2;
    pen.fillRect(Math.round(x(tick.time)), bottom + 8, 1, 4);
    pen.fillText(tick.label, Math.min(x(tick.time), width - half), height - 6);
  }
  pen.fillStyle = line;
  pen.fillRect(left, bottom + 7, right - left, 1);

  pen.beginPath();
  pen.rect(left, 0, right - left, height);
  pen.clip();
  for (const [cause, stalls] of Map.groupBy(index.stalls.filter((s) => s.end >= from && s.start <= to), (s) => s.cause)) {
    const band = new Path2D(), foot = new Path2D();
    for (const stall of stalls) {
      const start = Math.max(x(stall.start), 0), length = Math.max(Math.min(x(stall.end), width) - start, 2);
      band.rect(start, top, length, bottom - top + 3);
      foot.rect(start, bottom + 3, length, 4);
    }
    pen.fillStyle = look("--colour", cause).colour;
    pen.fill(foot);
    pen.globalAlpha = 0.13;
    pen.fill(band);
    pen.globalAlpha = 1;
  }
  pen.fillStyle = look("--ink").colour;
  for (const at of new Set(index.events.map((event) => Math.round(x(event.time))))) pen.fillText("▼", at, top - 7);

  const marks = entries.map((entry) => ({ x: x(entry.start), y: y(entry.ms), entry }));
  const size = marks.length > 2000 ? 6 : 9;
  for (const [cause, ofCause] of Map.groupBy(marks, (mark) => mark.entry.cause)) {
    const { colour, corners } = look("--colour", cause), drawn = new Set();
    pen.fillStyle = colour;
    pen.strokeStyle = bad;
    pen.lineWidth = 1.5;
    for (const mark of ofCause) {
      const spot = `${mark.x >> 1} ${mark.y >> 1} ${!mark.entry.error}`;
      if (drawn.has(spot)) continue;
      drawn.add(spot);
      const start = Math.max(mark.x, 0);
      pen.globalAlpha = 0.45;
      pen.fillRect(start, mark.y - 0.75, Math.min(x(mark.entry.start + mark.entry.ms), width) - start, 1.5);
      pen.globalAlpha = 0.9;
      pen.beginPath();
      for (const [dx, dy] of corners) pen.lineTo(mark.x + dx * size, mark.y + dy * size);
      pen.fill();
      if (mark.entry.error) {
        pen.beginPath();
        pen.arc(mark.x, mark.y, size * 0.8, 0, 2 * Math.PI);
        pen.stroke();
      }
    }
  }
  return { x, time: (at) => from + ((at - left) / (right - left)) * (to - from), marks, top };
}
