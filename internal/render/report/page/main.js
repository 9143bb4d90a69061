// Shows the view that the URL's fragment names.

/** Where the reader was in the summary and the list. @type {Map<string, number>} */
const scrolled = new Map();

async function render() {
  const rendering = location.hash, previous = document.body.dataset.view;
  state = new URLSearchParams(rendering.slice(1));
  const view = ["requests", "request", "compare"].find((name) => name === param("view")) ?? "summary";
  if (view === "request" || view === "compare") {
    const content = await (view === "request" ? requestView() : pairView());
    if (location.hash !== rendering) return;
    fill(byId(view === "request" ? "request" : "pair"), ...content);
  }
  if (previous === "summary" || previous === "requests") scrolled.set(previous, scrollY);
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-views]"))) {
    part.hidden = !part.dataset.views?.split(" ").includes(view);
  }
  for (const tab of ["summary", "requests", "compare"]) {
    const link = byId(`to-${tab}`);
    link.setAttribute("href", linkTo({ view: tab, key: "" }));
    link.ariaCurrent = tab === view || tab === `${view}s` ? "page" : null;
  }

  const wasListedFor = listedFor, entries = drawTimeline(view);
  if (view === "requests") {
    showFilters();
    showList(withinZoom(entries));
  }
  if (previous && (previous !== view || document.activeElement === document.body)) {
    /** @type {HTMLElement | null} */ (document.querySelector("main > :not([hidden]) h1"))?.focus({ preventScroll: true });
  }
  if (previous && previous !== view) scrollTo(0, listedFor === wasListedFor ? scrolled.get(view) ?? 0 : 0);
  document.body.dataset.view = view;
}

/** Returns the requests that the view is about. @param {string | undefined} view */
function drawTimeline(view) {
  if (view !== "summary" && view !== "requests") return [];
  const entries = view === "requests" ? filtered() : index.requests.filter((entry) => entry.kind === index.counted);
  byId("timeline").hidden = index.requests.length === 0;
  if (index.requests.length > 0) showTimeline(entries);
  return entries;
}

async function start() {
  index = JSON.parse((await unpack(packs.index))[0]);
  listenToTimeline();
  listenToList();
  const redraw = () => drawTimeline(document.body.dataset.view);
  const dark = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = (root.dataset.theme ? root.dataset.theme === "dark" : dark.matches) ? "light" : "dark";
    redraw();
  });
  dark.addEventListener("change", redraw);
  addEventListener("resize", redraw);
  addEventListener("hashchange", render);
  await render();
  byId("no-script").remove();
}

start();
