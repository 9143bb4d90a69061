// Light or dark. The page follows the system until the reader chooses.

const themeKey = "klog2otel-theme";

/** @param {() => void} redraw */
function listenToTheme(redraw) {
  const dark = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
  withStorage((storage) => (root.dataset.theme = storage.getItem(themeKey) ?? ""));
  byId("theme").addEventListener("click", () => {
    const theme = (root.dataset.theme ? root.dataset.theme === "dark" : dark.matches) ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem(themeKey, theme));
    redraw();
  });
  dark.addEventListener("change", redraw);
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame has no storage. The choice then lasts until the page is closed.
  }
}
