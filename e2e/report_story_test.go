package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestReportTellsTheStory(t *testing.T) { inEachBrowser(t, tellsTheStory) }

func tellsTheStory(t *testing.T, b tab) {
	logs := testlog.Path("captures/v1.29")
	stdout, _ := klog2otel(t, "summary", logs, "--format", "json")
	var summary struct {
		Findings []struct {
			Summary  string
			Requests int
			Evidence []struct{ Text string }
		}
	}
	b.must(json.Unmarshal([]byte(stdout), &summary))
	first := summary.Findings[0]

	b.open(report(t, logs))
	b.sees("h1", first.Summary)
	b.click(".finding .to-timeline")
	b.until(`location.hash.includes("from=") && document.activeElement.matches("canvas")`)
	b.sees("#clients", "shop-operator")
	b.click("#all-events summary")
	b.sees("#all-events li", "etcd: slow fdatasync (2.50s)")

	b.click(".finding .evidence summary")
	b.sees(".evidence pre", first.Evidence[0].Text)
	b.click(".finding .evidence a")
	b.sees("#request .notice", "finding 1: etcd-disk")
	b.sees("#request small", "◆ slow fdatasync")
	b.back("summary")

	for i, f := range summary.Findings {
		card := fmt.Sprintf(".finding:nth-child(%d) ", i+1)
		if i > 0 {
			b.click(card + "> summary")
		}
		b.click(card + ".to-requests")
		b.sees("#chips", fmt.Sprint("finding ", i+1))
		if rows := evaluate[int](b, `document.querySelectorAll("#rows tr").length`); rows != f.Requests {
			t.Errorf("finding %d hit %d requests, and its list has %d", i+1, f.Requests, rows)
		}
		b.back("summary")
	}
}

func TestReportCopiesMarkdown(t *testing.T) {
	logs, b := testlog.Path("captures/v1.29"), newTab(t)
	b.open(report(t, logs))
	copied := func(button string) string {
		evaluate[bool](b, `!!(navigator.clipboard.writeText = async (text) => { window.copied = text })`)
		b.click(button)
		b.sees(button, "Copied")
		return evaluate[string](b, "copied")
	}
	summary, _ := klog2otel(t, "summary", logs, "--format", "markdown")
	if finding := copied(".finding button"); len(finding) < 100 || !strings.HasPrefix(summary, finding) {
		t.Errorf("the summary does not open with:\n%s", finding)
	}

	b.click("#to-requests")
	b.searches("40681ad5")
	b.click("#rows a")
	shown, _ := klog2otel(t, "show", logs, "--id", "40681ad5")
	heading, _, _ := strings.Cut(shown, "└─")
	if request := copied("#request button"); !strings.Contains(request, "```text\n"+heading) {
		t.Errorf("the copy has not the waterfall of show:\n%s\n%s", request, shown)
	}

	evaluate[bool](b, `!!(navigator.clipboard.writeText = () => Promise.reject())`)
	b.click("#request button")
	b.until(`document.activeElement.matches("textarea") && document.activeElement.value.includes("40681ad5")`)
}

func TestReportDrawsLoadEventsAndEstimates(t *testing.T) {
	b := newTab(t)
	b.open(report(t, testlog.Path("captures/v1.29/audit.log"), testlog.Path("captures/v1.29/etcd.log")))
	b.press("#canvas", "0")
	box := b.timelineBox()
	// tips moves the pointer along a lane, and returns all that it was told.
	tips := func(y float64) (told string) {
		for x := box.X; x < box.X+box.Width; x += 16 {
			b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
			told += evaluate[string](b, `document.getElementById("tip").textContent`)
		}
		return told
	}
	const laneHeight = 18
	findings := evaluate[float64](b, `Math.min(4, document.querySelectorAll(".finding").length)`)
	if told := tips(box.Y + laneHeight*(findings+0.5)); !strings.Contains(told, "slow fdatasync") {
		t.Errorf("the lane of events tells: %s", told)
	}
	if told := tips(box.Bottom - 20); !strings.Contains(told, "shop-operator") {
		t.Errorf("the load tells: %s", told)
	}

	b.click("#to-requests")
	b.searches("40681ad5")
	b.click("#rows a")
	b.sees("#request .number", "~")
	b.sees("#request", "the start is an estimate")
	b.until(`document.querySelector("#request .bar.estimate")`)
}
