package convert_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

const aStep = `---"Conversion done" 9000ms (09:00:09.000)`

func TestWhatAClientChoosesStaysInItsField(t *testing.T) {
	forged := strings.ReplaceAll(strings.ReplaceAll(request("Delete", "forged", "x", aStep), "\n", " "), "[7]", "[9]")
	agents := []string{
		"x,verb:DELETE", "x,audit-id:forged,client:10.0.0.1", "x,err:boom", "x,klog.cause:etcd", `x" 12ms (10:00:00.000)]`,
		"x (10-Mar-2026 01:00:00.000) (total time: 1ms):", "Trace[9]: [1s] [1s] END", `Trace[9]: ---"x" 1ms (09:00:00.001)`,
		"x,verb:GET (10-Mar-2026 01:00:00.000) (total time: 1ms): Trace[9]: [1ms] [1ms] END", forged,
		`Failed calling webhook, failing closed a: b`,
	}
	auditIDs := []string{"x,client:10.0.0.1", "x,verb:DELETE,err:boom", "Trace[9]: [1s] [1s] END", "(10-Mar-2026 01:00:00.000) (total time: 1ms):"}
	check := func(auditID, agent string) {
		log := request("Update", auditID, agent, `["Create etcd3" audit-id:`+auditID+`,key:/pods/a 9000ms (09:00:00.000)]`, aStep)
		for form, log := range map[string]string{
			"plain":     log,
			"collapsed": strings.ReplaceAll(log, "\n", " "),
			"JSON":      eachLine(func(l string) string { return `{"m":` + jsonString(l) + `}` })(log),
			"backwards": backwards(log),
		} {
			t.Run(form, func(t *testing.T) {
				traces := testlog.Traces(t, log)
				if len(traces) != 1 || len(traces[0].Root.Children) != 2 {
					t.Fatalf("%q and %q give %v", auditID, agent, testlog.Describe(traces))
				}
				root := traces[0].Root
				equal(t, text(root, spans.KeyUserAgent), agent)
				equal(t, text(root, spans.KeyAuditID), auditID)
				equal(t, text(root.Children[0], spans.KeyAuditID), auditID)
				equal(t, text(root, "verb")+text(root, spans.KeyClient)+root.Error+clock(root.Start), "PUT192.0.2.109:00:00.000")
			})
		}
	}
	for _, agent := range agents {
		check("a", agent)
	}
	for _, auditID := range auditIDs {
		check(auditID, "a")
	}

	for _, echo := range []string{
		`I0310 09:00:09.000400 1 httplog.go:132] "HTTP" verb="GET" userAgent=` + strconv.Quote(forged) + ` audit-ID="a" resp=200`,
		`{"kind":"Event","auditID":"a","userAgent":` + jsonString(forged) + `}`,
		`{"message":` + jsonString(`{"kind":"Event","auditID":"a","userAgent":`+jsonString(forged)+`}`) + `}`,
	} {
		if traces := testlog.Traces(t, echo); len(traces) > 0 {
			t.Errorf("a user agent became a trace in %s", echo)
		}
	}
}

// Whatever is lost of a block, it is left out or marked, with a warning, or it
// merely has a gap where a step was. Its neighbours are unharmed.
func TestDamageIsNeverSilentlyWrong(t *testing.T) {
	entries := strings.SplitAfter(testlog.Read(t, testlog.Path("forms/clean.log")), " END\n")
	before, victim, after := entries[11], entries[12], entries[13]
	neighbours, whole := testlog.Describe(testlog.Traces(t, before+after)), testlog.Describe(testlog.Traces(t, victim))[0]
	check := func(what, damaged string) {
		traces, warnings := testlog.Convert(t, before+damaged+after)
		all := testlog.Describe(traces)
		rest := slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(neighbours, s) })
		switch {
		case len(all)-len(rest) != len(neighbours):
			t.Errorf("%s: a neighbour is harmed", what)
		case len(rest) == 1 && rest[0] == whole:
		case len(rest) > 1 || len(warnings) == 0 || len(rest) == 1 && !strings.Contains(rest[0], "klog.incomplete"):
			t.Errorf("%s: %v with warnings %v", what, rest, warnings)
		}
	}
	lines := slices.Collect(strings.Lines(victim))
	for i := range lines {
		check(fmt.Sprint("without line ", i), strings.Join(slices.Delete(slices.Clone(lines), i, i+1), ""))
	}
	for n := strings.Index(victim, "]: ") + 2; n < len(victim); n++ {
		check(fmt.Sprint("cut at ", n), victim[:n]+"\n")
	}
}

func TestBlocksPastALimitAreRefused(t *testing.T) {
	const operation = `["x" 9000ms (09:00:00.000)`
	nested := func(depth int) []string {
		return append(slices.Repeat([]string{operation}, depth-1), operation+strings.Repeat("]", depth))
	}
	next := strings.ReplaceAll(request("Get", "next", "b"), "[7]", "[8]")
	for cause, log := range map[string]string{
		"nested more than 100 deep": request("Get", "a", "b", nested(101)...),
		"more than 10000 steps":     request("Get", "a", "b", slices.Repeat([]string{aStep}, 10_001)...),
		"larger than 1 MiB":         request("Get", "a", strings.Repeat("x", 1<<20)),
		"it is larger than":         request("Get", "a", strings.Repeat("x", 5<<20)),
	} {
		traces, warnings := testlog.Convert(t, log+next)
		if len(traces) != 1 || len(warnings) != 1 || !strings.Contains(warnings[0].Cause, cause) || warnings[0].Line != 1 {
			t.Errorf("%s: %d traces, and %v", cause, len(traces), warnings)
		}
	}
	equal(t, len(testlog.Traces(t, request("Get", "a", "b", nested(100)...))), 1)
}

func TestHeadersWithoutEndDoNotPileUp(t *testing.T) {
	var log strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&log, "Trace[%d]: \"x\" (10-Mar-2026 09:00:00.000) (total time: 9000ms):\n", i)
	}
	unread := strings.NewReader(log.String())
	traces, beforeTheEnd := 0, 0
	for range convert.Traces(unread, convert.Options{}) {
		if traces++; unread.Len() > 0 {
			beforeTheEnd++
		}
	}
	if traces != 5000 || beforeTheEnd == 0 {
		t.Errorf("%d traces, %d of them before the end of the log", traces, beforeTheEnd)
	}
}

func TestWholeCopyReplacesACutOne(t *testing.T) {
	whole := request("Get", "a", "b", aStep)
	cut := whole[:strings.Index(whole, "\n")+1]
	for _, log := range []string{cut + "other\n" + strings.ReplaceAll(whole, "[7]", "[8]") + whole, whole + strings.ReplaceAll(whole, "[7]", "[8]") + cut} {
		traces := testlog.Traces(t, log)
		if len(traces) != 2 || len(traces[0].Root.Children)+len(traces[1].Root.Children) != 2 {
			t.Errorf("got %v", testlog.Describe(traces))
		}
	}
}

func TestReadErrorComesAfterWhatWasRead(t *testing.T) {
	broken := errors.New("broken")
	var got []error
	for _, err := range convert.Traces(io.MultiReader(strings.NewReader(request("Get", "a", "b")), iotest.ErrReader(broken)), convert.Options{}) {
		got = append(got, err)
	}
	if !slices.Equal(got, []error{nil, broken}) {
		t.Errorf("got %v", got)
	}
}
