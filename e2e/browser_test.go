package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A tab of a browser.
type tab struct {
	testing.TB
	driver driver
}

// A driver is what the tests need of any browser.
type driver interface {
	navigate(url string) error
	evaluate(expression string, value any) error
	click(selector string) error
	press(selector, keys string) error
}

// inEachBrowser runs a test in Chromium and in Firefox.
func inEachBrowser(t *testing.T, test func(t *testing.T, b tab)) {
	t.Run("chromium", func(t *testing.T) { test(t, newTab(t)) })
	t.Run("firefox", func(t *testing.T) { test(t, newFirefoxTab(t)) })
}

type chromium struct{ ctx context.Context }

func (c chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromium) evaluate(expression string, value any) error {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string]("JSON.stringify("+expression+")"))
	return errors.Join(err, json.Unmarshal([]byte(text), value))
}

func (c chromium) click(selector string) error {
	return chromedp.Do(c.ctx, chromedp.Click(chromedp.CSS(selector)))
}

func (c chromium) press(selector, keys string) error {
	return chromedp.Do(c.ctx, chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// newTab opens Chromium. The test fails if the page asks for anything but its own
// file, or writes to the console.
func newTab(t testing.TB) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)

	var mu sync.Mutex
	var complaints []string
	files := 0
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stopWaiting()
		mu.Lock()
		defer mu.Unlock()
		if len(complaints) > 0 || files == 0 {
			t.Errorf("the browser was seen to open %d files, and:\n%s", files, strings.Join(complaints, "\n"))
		}
	})
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if strings.HasPrefix(e.Request.URL, "file://") && strings.HasSuffix(e.Request.URL, "/report.html") {
				files++
			} else {
				complaints = append(complaints, "requested "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, "threw "+e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, fmt.Sprint("called console.", e.Type))
		case *log.EventEntryAdded:
			complaints = append(complaints, "logged "+e.Entry.Text)
		}
	})
	if err != nil {
		t.Fatalf("%v (the tests need chromium)", err)
	}
	return tab{t, chromium{ctx}}
}

// report writes a report, and returns its URL.
func report(t testing.TB, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	klog2otel(t, append([]string{"report", "-o", path}, args...)...)
	return "file://" + path
}

func (b tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// devTools is for what only Chromium is asked to do.
func (b tab) devTools() context.Context { return b.driver.(chromium).ctx }

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.devTools(), steps...))
}

// open loads a report afresh, and waits until its script has drawn it.
func (b tab) open(url string) {
	b.Helper()
	b.must(b.driver.navigate("about:blank"))
	b.must(b.driver.navigate(url))
	b.until(`!document.getElementById("no-script")`)
}

// click waits until the page has drawn its latest state, and clicks.
func (b tab) click(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`%s && document.querySelector(%q)?.checkVisibility()`, settled, selector))
	b.must(b.driver.click(selector))
}

// press focuses an element, and types.
func (b tab) press(selector, keys string) {
	b.Helper()
	b.until(settled)
	b.must(b.driver.press(selector, keys))
	b.until(settled)
}

const settled = `document.body.dataset.fragment === location.hash`

// back goes back in the browser's history, to a view.
func (b tab) back(view string) {
	b.Helper()
	left := evaluate[string](b, `((left) => (history.back(), left))(location.hash)`)
	b.until(fmt.Sprintf(`location.hash !== %q && %s && document.body.dataset.view === %q`, left, settled, view))
}

// until waits for a JavaScript condition.
func (b tab) until(condition string) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); !evaluate[bool](b, "Boolean("+condition+")"); {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			page := evaluate[string](b, `location.hash + "\n" + document.body.innerText`)
			b.Fatalf("never true: %s\n%.3000s", condition, page)
		}
	}
}

// sees waits until a visible element that the selector fits has the text in it.
func (b tab) sees(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf(`%s && [...document.querySelectorAll(%q)]
		.some((e) => e.checkVisibility() && e.innerText.includes(%q))`, settled, selector, text))
}

func evaluate[T any](b tab, expression string) (value T) {
	b.Helper()
	if err := b.driver.evaluate(expression, &value); err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// A box is an element's place in the window.
type box struct{ X, Y, Width, Bottom float64 }

func (b tab) timelineBox() box {
	b.Helper()
	return evaluate[box](b, `document.querySelector("canvas").getBoundingClientRect()`)
}
