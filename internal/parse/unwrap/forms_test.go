package unwrap_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/parse/block"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/source"
)

func read(t *testing.T, name string) string {
	t.Helper()
	log, err := os.ReadFile("../../../testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

// scan returns the pieces of a log and their processes, which must not depend on
// how the log is cut into writes.
func scan(t *testing.T, log string) (pieces []string, processes []source.Process) {
	t.Helper()
	for _, size := range []int{len(log), 7} {
		var texts []string
		processes = nil
		s := unwrap.NewScanner(unwrap.Config{
			Markers: unwrap.NewMarkers(),
			Piece: func(p *block.Piece, o *unwrap.Origin) {
				texts, processes = append(texts, fmt.Sprint(p.Text, " ", p.Damaged)), append(processes, o.Process)
			},
		})
		for chunk := range slices.Chunk([]byte(log), size) {
			_, _ = s.Write(chunk)
		}
		s.Close()
		if size != len(log) && !slices.Equal(pieces, texts) {
			t.Errorf("small writes give %q, and one gives %q", texts, pieces)
		}
		pieces = texts
	}
	return pieces, processes
}

func eachLine(log string, wrap func(string) string) (wrapped string) {
	for line := range strings.Lines(log) {
		wrapped += wrap(strings.TrimSuffix(line, "\n")) + "\n"
	}
	return wrapped
}

func TestBlocksWithoutANumberInEachForm(t *testing.T) {
	const syslog = "May  2 14:27:10 cp-1 kube-apiserver[812]: "
	log := read(t, "failing/numberless-trace.log")
	want, _ := scan(t, log)
	if len(want) != 13 || want[4] != "[2.472338485s] [608.300329ms] Writing http response done (2140 items) false" {
		t.Fatalf("got %q", want)
	}
	unit := source.Process{Host: "cp-1", Unit: "kube-apiserver"}
	for name, c := range map[string]struct {
		log     string
		process source.Process
	}{
		"CRLF":        {log: strings.ReplaceAll(log, "\n", "\r\n")},
		"collapsed":   {log: strings.ReplaceAll(log, "\n", " ")},
		"release 1.6": {log: strings.ReplaceAll(log, "[2.472341431s]", `"List /api/v1/pods" [2.472341431s]`)},
		"Docker": {log: eachLine(log, func(line string) string {
			return `{"log":` + strconv.Quote(line+"\n") + `,"stream":"stderr","time":"2016-05-02T14:27:10Z"}`
		})},
		"syslog, among other lines": {eachLine(log, func(line string) string {
			return syslog + line + "\nMay  2 14:27:10 cp-1 kernel: [12.5] eth0: link is up"
		}), unit},
		"syslog, on one line": {
			eachLine(strings.ReplaceAll(log, "\n[", "#012["), func(line string) string { return syslog + line }), unit},
		"the journal's JSON": {eachLine(log, func(line string) string {
			return `{"_HOSTNAME":"cp-1","MESSAGE":` + strconv.QuoteToASCII(line) +
				`,"SYSLOG_IDENTIFIER":"kube-apiserver"}`
		}), unit},
	} {
		got, processes := scan(t, c.log)
		if !slices.Equal(got, want) || !slices.Equal(slices.Compact(processes), []source.Process{c.process}) {
			t.Errorf("%s: %q from %v", name, got, processes)
		}
	}
}

func TestAClientCannotSpellABlockWithoutANumber(t *testing.T) {
	const forged = `Trace "List /a" (started 2016-05-02 14:27:08.4 +0000 UTC): [9s] [9s] END`
	for log, want := range map[string]int{
		`{"auditID":"a","userAgent":` + strconv.Quote(forged) + `}`:                                  0,
		`Trace[1]: "Get" user-agent:` + forged + ` (10-Mar-2026 09:00:00.000) (total time: 9000ms):`: 1,
		"[9s] [9s] END": 0,
	} {
		if got, _ := scan(t, log+"\n"); len(got) != want {
			t.Errorf("%s gives %q", log, got)
		}
	}
}

func TestAHeadingNamesTheProcessOfTheLinesAfterIt(t *testing.T) {
	const (
		start = "==== START logs for container etcd of pod kube-system/etcd-cp ===="
		id    = "0f3c0f3c0f3c0f3c0f3c0f3c0f3c0f3c"
	)
	etcd := source.Process{Namespace: "kube-system", Pod: "etcd-cp", Container: "etcd"}
	for heading, want := range map[string]source.Process{
		"==> kube-proxy [b63d8a40f1e9] <==":        {Container: "kube-proxy"},
		"* ==> kube-proxy [" + id + id + "] <==\r": {Container: "kube-proxy"},
		"==> kubelet <==":                          {Unit: "kubelet"},
		"==> coredns [7d] <==\n==> Last Start <==": {},
		"==> coredns [7d] <==\n==> api.log <==":    {},
		"E0310 09:00:00.000000 bad: ==> a [1] <==": {},
		start: etcd,
		start + "\n" + strings.Replace(start, "START", "END", 1):          {},
		"==> /var/log/pods/kube-system_etcd-cp_" + id + "/etcd/0.log <==": etcd,
	} {
		if _, got := scan(t, heading+"\nTrace[1]: [1s] [1s] END\n"); !slices.Equal(got, []source.Process{want}) {
			t.Errorf("%s: %+v, want %+v", heading, got, want)
		}
	}
}

func TestLinesWrappedInABoxOfAnyWidth(t *testing.T) {
	for _, name := range []string{"cases/over-a-minute.log", "cases/error-with-newlines.log", "cases/url-in-name.log"} {
		log := read(t, name)
		want, _ := scan(t, log)
		for width := 70; width < 200; width++ {
			boxed := eachLine(log, func(line string) string {
				var rows []string
				for row := range slices.Chunk([]rune(line), width) {
					rows = append(rows, fmt.Sprintf("│ %-*s │", width, string(row)))
				}
				return strings.Join(rows, "\n")
			})
			got, _ := scan(t, boxed)
			// A box does not keep a line's last spaces.
			if !slices.Equal(strings.Fields(fmt.Sprint(got)), strings.Fields(fmt.Sprint(want))) {
				t.Errorf("%s at width %d: %q", name, width, got)
			}
		}
	}
}
