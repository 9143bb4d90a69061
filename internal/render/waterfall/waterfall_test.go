package waterfall_test

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/waterfall"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

const hostile = "\a\b\r\x1b]0;title\x07\x1b[2J\u009b\u202e 日本語のとても長い名前"

func isUnsafe(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }

func TestWaterfallsFitAndHoldNoControlCharacters(t *testing.T) {
	log := `Trace[1]: "Get" audit-id:` + hostile + `,client:a,url:/api/v1/` + hostile +
		`,user-agent:` + hostile + " (10-Mar-2026 09:00:00.000) (total time: 900ms):\n" +
		strings.Repeat(`Trace[1]: ["\x1b[31m`+strings.Repeat("語", 60)+`" 900ms (09:00:00.000)`+"\n", 40) +
		`Trace[1]: ---"x" err:` + strings.Repeat(hostile, 30) + ` 0ms (09:00:00.900)` + strings.Repeat("]", 40) +
		"\nTrace[1]: [900ms] [900ms] END\n" +
		`Trace[2]: "" (10-Mar-2026 09:00:00.000) (total time: 0ms): ` +
		`Trace[2]: ---"x" 0ms (09:00:00.000) Trace[2]: [0s] [0s] END` + "\n"
	for _, capture := range []string{"v1.18", "v1.30-v4", "v1.34"} {
		log += testlog.Read(t, testlog.Capture(capture))
	}
	colour := regexp.MustCompile("\x1b\\[[0-9]+m")
	for _, trace := range testlog.Traces(t, log) {
		for _, width := range []int{40, 80, 203} {
			plain := waterfall.Draw(trace, term.Screen{Width: width}, time.UTC)
			for line := range strings.SplitSeq(plain, "\n") {
				if term.Width(line) > width || strings.ContainsFunc(line, isUnsafe) {
					t.Fatalf("at width %d: %q", width, line)
				}
			}
			coloured := waterfall.Draw(trace, term.Screen{Width: width, Colour: true}, time.UTC)
			if coloured == plain || colour.ReplaceAllString(coloured, "") != plain {
				t.Fatalf("colour changes the text:\n%s\n%s", plain, coloured)
			}
		}
	}
}

func TestEstimatesEventsAndFailingOpenAreMarked(t *testing.T) {
	trace := testlog.Traces(t, testlog.Write(testlog.Request{Webhook: 500, Etcd: 2500}))[0]
	trace.Root.Attributes = append(trace.Root.Attributes, spans.KeyFailedOpen.Bool(true))
	etcd := trace.Root.Children[1]
	etcd.Attributes = append(etcd.Attributes, spans.KeyStartIsEstimate.Bool(true))
	for _, ms := range []int{1200, 2300} {
		etcd.Events = append(etcd.Events, spans.Event{
			Name: "slow fdatasync", Time: etcd.Start.Add(time.Duration(ms) * time.Millisecond),
			Attributes: []attribute.KeyValue{attribute.Int("klog.duration_ms", ms)},
		})
	}
	trace.Root.Events = []spans.Event{{Name: "webhook failed", Time: etcd.Start, Attributes: []attribute.KeyValue{
		attribute.String("klog.subject", "hook.example.com"), attribute.String("klog.message", hostile),
	}}}

	drawn := waterfall.Draw(trace, term.Screen{Width: 120}, time.UTC)
	for _, want := range []string{
		"3.00s   webhook failed open", " ~2.50s ", waterfall.EstimateLegend,
		"◆ slow fdatasync ×2 (up to 2.30s) at 1.70s\n", `◆ webhook failed at 500ms: hook.example.com: \a`,
	} {
		if !strings.Contains(drawn, want) {
			t.Errorf("no %q in:\n%s", want, drawn)
		}
	}
	if strings.ContainsFunc(strings.ReplaceAll(drawn, "\n", ""), isUnsafe) {
		t.Errorf("control characters in %q", drawn)
	}
}
