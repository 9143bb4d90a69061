// Draws the load under the timeline: the requests a second of each client, stacked.

/** Returns each client's rate in a step. @param {number} step */
function ratesIn(step) {
  return index.load.lines.map(({ perSecond }) => perSecond[step] ?? 0);
}

/** @param {number} time */
function loadStepAt(time) {
  return Math.floor((time - index.load.from) / index.load.step);
}

/** @param {number} perSecond */
function rate(perSecond) {
  return `${perSecond >= 10 ? Math.round(perSecond) : Number(perSecond.toPrecision(2))}/s`;
}

/** @param {number} line an index in the lines */
function clientLabel(line) {
  const label = el("span", { class: "client" }, el("bdi", {}, index.load.lines[line].client));
  label.style.setProperty("--colour", `var(--client-${line})`);
  return label;
}

/** @param {Frame} frame */
function drawLoad(frame) {
  const { pen, left, right, top, bottom, x, stretch } = frame, { from, step, lines } = index.load;
  const first = Math.max(loadStepAt(stretch.from), 0);
  const length = Math.min(loadStepAt(stretch.to) + 1, lines[0].perSecond.length) - first;
  const steps = Array.from({ length }, (_, i) => first + i);
  const heights = steps.map((i) => ratesIn(i).reduce((sum, perSecond) => sum + perSecond));
  const peak = Math.max(0, ...heights) || 1;

  pen.fillStyle = look("--line").colour;
  for (const y of [top, bottom]) pen.fillRect(left, y, right - left, 1);
  pen.fillStyle = look("--dim").colour;
  pen.textAlign = "right";
  pen.fillText(rate(peak), left - 6, top + 4);
  pen.fillText("0", left - 6, bottom + 4);

  pen.save();
  clipToFrame(frame);
  for (let line = lines.length - 1; line >= 0; line--) { // each area covers the foot of the one before
    pen.beginPath();
    pen.moveTo(x(from + first * step), bottom);
    steps.forEach((i, column) => {
      const y = bottom - (heights[column] / peak) * (bottom - top);
      pen.lineTo(x(from + i * step), y);
      pen.lineTo(x(from + (i + 1) * step), y);
      heights[column] -= lines[line].perSecond[i];
    });
    pen.lineTo(x(from + (first + length) * step), bottom);
    pen.fillStyle = look(`--client-${line}`).colour;
    pen.fill();
  }
  pen.restore();
}

/** @param {number} time */
function loadTip(time) {
  const rates = ratesIn(loadStepAt(time)).flatMap((perSecond, line) =>
    perSecond > 0 ? el("p", {}, clientLabel(line), " ", el("strong", {}, rate(perSecond))) : []);
  return [el("p", { class: "dim" }, moment(time).time, rates.length === 0 && " no request"), ...rates];
}
