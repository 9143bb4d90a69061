package waterfall_test

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/waterfall"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

const hostile = "\a\b\r\x1b]0;title\x07\x1b[2J\u009b\u202e 日本語のとても長い名前"

func TestWaterfallsFitAndHoldNoControlCharacters(t *testing.T) {
	log := `Trace[1]: "Get" audit-id:` + hostile + `,client:a,url:/api/v1/` + hostile + `,user-agent:` + hostile + " (10-Mar-2026 09:00:00.000) (total time: 900ms):\n" +
		strings.Repeat(`Trace[1]: ["\x1b[31m`+strings.Repeat("語", 60)+`" 900ms (09:00:00.000)`+"\n", 40) +
		`Trace[1]: ---"x" err:` + strings.Repeat(hostile, 30) + ` 0ms (09:00:00.900)` + strings.Repeat("]", 40) + "\nTrace[1]: [900ms] [900ms] END\n" +
		`Trace[2]: "" (10-Mar-2026 09:00:00.000) (total time: 0ms): Trace[2]: ---"x" 0ms (09:00:00.000) Trace[2]: [0s] [0s] END` + "\n"
	for _, capture := range []string{"v1.18", "v1.30-v4", "v1.34"} {
		log += testlog.Read(t, testlog.Capture(capture))
	}
	colour := regexp.MustCompile("\x1b\\[[0-9]+m")
	for _, trace := range testlog.Traces(t, log) {
		for _, width := range []int{40, 80, 203} {
			plain := waterfall.Draw(trace, term.Screen{Width: width}, time.UTC)
			for line := range strings.SplitSeq(plain, "\n") {
				if term.Width(line) > width || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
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
