// The timeline's range, and what a pointer or a key does to it.

const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));

/** @type {Plot} */
let plot;

/** The range on show, and the one that fits all that passes the filters. */
let shownRange = { from: 0, to: 1 }, wholeRange = shownRange;

/** Returns the range that the reader has zoomed to, if any. */
function zoomedRange() {
  const from = parseFloat(param("from")), to = parseFloat(param("to")), lastDate = 8e15;
  return from < to && Math.max(-from, to) < lastDate ? { from, to } : undefined;
}

/** @param {Entry[]} entries */
function withinZoom(entries) {
  const range = zoomedRange();
  return range ? entries.filter((entry) => entry.start <= range.to && entry.start + entry.ms >= range.from) : entries;
}

/** @param {Entry[]} entries */
function showTimeline(entries) {
  const all = entries.length ? entries : index.requests;
  const first = all.reduce((least, entry) => Math.min(least, entry.start), Infinity);
  const last = all.reduce((most, entry) => Math.max(most, entry.start + entry.ms), -Infinity);
  const margin = Math.max((last - first) / 40, 10);
  wholeRange = { from: first - margin, to: last + margin };
  shownRange = zoomedRange() ?? wholeRange;
  const visible = withinZoom(entries);
  plot = drawPlot(canvas, visible, shownRange);

  const from = moment(zoomedRange()?.from ?? first), to = moment(zoomedRange()?.to ?? last);
  fill(byId("range"), `${from.date} ${from.time} to ${to.date === from.date ? "" : to.date + " "}${to.time} ${to.zone}`);
  fill(
    byId("key"),
    ...[...new Set(visible.map((entry) => entry.cause))].sort().map((cause) => el("li", {}, causeLabel(cause))),
    visible.some((entry) => entry.error) && el("li", {}, el("span", { class: "bad" }, "◯"), " failed"),
    index.stalls.length > 0 && el("li", {}, "shaded: a stall"),
    index.events.length > 0 && el("li", {}, "▼ a warning from etcd"),
    el("li", {}, "Drag to zoom. Click a request or a stall to open it."),
  );
  byId("tip").hidden = true;
}

/** Keeps the range inside the whole. @param {number} from @param {number} length */
function zoomTo(from, length) {
  length = Math.max(length, 20);
  if (length >= wholeRange.to - wholeRange.from) return adjust({ from: "", to: "" });
  from = Math.min(Math.max(from, wholeRange.from), wholeRange.to - length);
  shownRange = { from, to: from + length };
  adjust({ from: from.toFixed(0), to: shownRange.to.toFixed(0) });
}

/** Reports whether the key means anything. @param {string} key */
function pressKey(key) {
  const { from, to } = shownRange, length = to - from;
  if (key === "+" || key === "=") zoomTo(from + length / 4, length / 2);
  else if (key === "-") zoomTo(from - length / 2, length * 2 + 2);
  else if (key === "ArrowLeft") zoomTo(from - length / 3, length);
  else if (key === "ArrowRight") zoomTo(from + length / 3, length);
  else if (key === "0") zoomTo(from, Infinity);
  else return false;
  return true;
}

/** Returns what is under the pointer. @param {PointerEvent} event @returns {{tip: Node[], link?: string} | undefined} */
function pointedAt({ offsetX: x, offsetY: y, pointerType }) {
  let reach = pointerType === "touch" ? 18 : 9, entry;
  const warning = y < plot.top && index.events.find((event) => Math.abs(plot.x(event.time) - x) < reach);
  if (warning) return { tip: [el("p", {}, `${moment(warning.time).precise} etcd logged ${warning.words}`)] };
  for (const mark of plot.marks) {
    const distance = Math.hypot(mark.x - x, mark.y - y);
    if (distance < reach) [reach, entry] = [distance, mark.entry];
  }
  if (entry) {
    const title = el("p", {}, el("strong", {}, `${entry.name} ${duration(entry.ms)} `), causeOf(entry));
    const about = el("p", { class: "dim" }, `${moment(entry.start).precise} ${entry.client}`);
    return { tip: [title, about, el("p", { class: "bad" }, entry.error)], link: linkToRequest(entry) };
  }
  const stall = index.stalls.findIndex((s) => plot.x(s.start) - 2 <= x && x <= plot.x(s.end) + 2);
  return stall < 0 ? undefined : { tip: [el("p", {}, index.stalls[stall].words)], link: linkToStall(stall) };
}

/** @param {PointerEvent} event */
function showTip(event) {
  const tip = byId("tip"), target = pointedAt(event);
  tip.hidden = !target;
  canvas.style.cursor = target?.link ? "pointer" : "";
  fill(tip, ...(target?.tip ?? []));
  tip.style.left = `${Math.max(0, Math.min(event.offsetX + 12, canvas.clientWidth - tip.offsetWidth))}px`;
  tip.style.top = `${event.offsetY + 14}px`;
}

function listenToTimeline() {
  const selection = byId("selection"), leastDrag = 6;
  /** @type {number | undefined} */
  let pressedAt;
  const release = () => {
    pressedAt = undefined;
    selection.hidden = byId("tip").hidden = true;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pressedAt = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (pressedAt === undefined) return showTip(event);
    const x = Math.min(Math.max(event.offsetX, 0), canvas.clientWidth);
    selection.hidden = false;
    selection.style.left = `${Math.min(pressedAt, x)}px`;
    selection.style.width = `${Math.abs(x - pressedAt)}px`;
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pressedAt === undefined) return;
    const from = plot.time(Math.min(pressedAt, event.offsetX)), to = plot.time(Math.max(pressedAt, event.offsetX));
    if (Math.abs(event.offsetX - pressedAt) >= leastDrag) zoomTo(from, to - from);
    else location.hash = pointedAt(event)?.link ?? location.hash;
    release();
  });
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener("pointerleave", release);
  canvas.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && pressKey(event.key)) event.preventDefault();
  });
  for (const button of byId("timeline").querySelectorAll("button")) button.addEventListener("click", () => pressKey(button.dataset.key ?? ""));
}
