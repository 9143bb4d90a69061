package block

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	header = `Trace[7]: "Get" url:/a (10-Mar-2026 09:00:00.000) (total time: 9000ms):`
	step   = `Trace[7]: ---"Done" 9000ms (09:00:09.000)`
	end    = `Trace[7]: [9s] [9s] END`
)

var nineOClock = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)

func TestParse(t *testing.T) {
	for text, want := range map[string]Piece{
		header: {Kind: Header, Name: "Get", Fields: "url:/a", Duration: 9 * time.Second, Start: nineOClock},
		`Trace[7]: "Get /a" (started: 2026-03-10 17:00:00 +0800 CST m=+1.5) (total time: 1.5s):`: {
			Kind: Header, Name: "Get /a", Duration: 1500 * time.Millisecond, Start: nineOClock, Zoned: true,
		},
		`Trace[7]: ["a \"b\"" k:v 12ms (00:00:01.000)]]`: {
			Kind: Operation, Name: `a "b"`, Fields: "k:v", Duration: 12 * time.Millisecond, At: time.Second, Closes: 2,
		},
		`Trace[7]:  ---"s" -3ms (00:01:00.000)`: {
			Kind: Step, Name: "s", Duration: -3 * time.Millisecond, At: time.Minute,
		},
		`Trace[7]: [2s] [5µs] Filtered items count:3`: {
			Kind: OldStep, Name: "Filtered items", Fields: "count:3", Duration: 5 * time.Microsecond,
			At: 2 * time.Second,
		},
		end: {Kind: End, Name: "END", Duration: 9 * time.Second, At: 9 * time.Second},
	} {
		want.Number, want.Text = 7, text
		if diff := cmp.Diff(want, Parse(text)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestWhatCannotBeReadIsDamaged(t *testing.T) {
	for _, text := range []string{
		header[:40], step[:len(step)-1], `Trace[7]:`, `Trace[7]: [9s] [`, `Trace[7]: [9s] [9s] `,
		strings.Replace(header, "10-Mar", "31-Feb", 1), strings.Replace(header, "2026", "1969", 1),
		strings.Replace(header, "9000ms", "-1ms", 1), strings.Replace(step, "(09:", "(25:", 1),
	} {
		if !Parse(text).Damaged {
			t.Errorf("%s is taken as whole", text)
		}
	}
}

func TestIndex(t *testing.T) {
	for text, want := range map[string]int{
		"x] Trace[7]: a": 3, "a[1] Trace[x]: Trace[7]:": 15, "Trace[7] a": -1, "trace[7]: a": -1, "[": -1,
		"Trace[1234567890123456789]:": -1,
	} {
		if got := Index(text); got != want {
			t.Errorf("%q: %d, want %d", text, got, want)
		}
	}
}

func TestCutEndsAPieceAtItsOwnTerminator(t *testing.T) {
	forged := strings.Replace(header, "/a", `/a,user-agent:Trace[9]: [1s] [1s] END`, 1)
	for _, c := range []struct{ piece, after string }{
		{header, ""}, {header, " " + step}, {header, "\n" + step}, {step + "]]", " other text (with brackets)"},
		{end, "ING"}, {forged, " " + end},
		{strings.Replace(header, "/a", "/a (10-Mar-2026 01:00:00.000) (total time: 1ms):", 1), " " + end},
		{"Trace[7]: ---\"Failed\" err:one\ntwo 1ms (09:00:09.000)", "\n" + end},
		{`Trace[7]: [1s] [1s] About to write`, ` I0310 09:00:09.000400 1 a.go:1] next`},
		{`Trace[7]: [1s] [1s] About to write`, `","stream":"stderr"}`},
	} {
		if n, whole := Cut(c.piece + c.after); n != len(c.piece) || !whole {
			t.Errorf("%q is cut to %q, whole: %v", c.piece+c.after, (c.piece + c.after)[:n], whole)
		}
	}
	if _, whole := Cut(header[:40] + "\n" + step); whole {
		t.Error("a cut header borrowed from the next line")
	}
}

func TestFindNumberless(t *testing.T) {
	const first = `Trace "List /api/v1/pods" (started 2016-05-02 14:27:08.4 +0000 UTC):`
	for _, c := range []struct {
		text    string
		inBlock bool
		want    string
	}{
		{"trace.go:57] " + first + " [1s] [1s] Ready", true, first},
		{`{"m":"` + strings.ReplaceAll(first, `"`, `\"`) + `"}`, false, first},
		{"host apiserver[812]: [37µs] [37µs] Done (2 items) [1s] [1s] END", true, "[37µs] [37µs] Done (2 items)"},
		{`{"m":"[37\u00b5s] [37\u00b5s] Ready\n"}`, true, "[37µs] [37µs] Ready"},
		{`"List /api/v1/pods" [1m2s] [1s] END`, true, "[1m2s] [1s] END"},
		{"[1s] [1s] END", false, ""},
	} {
		p, _, _ := FindNumberless(c.text, c.inBlock)
		if p.Text != c.want || p.Damaged {
			t.Errorf("%s: %+v, want %q", c.text, p, c.want)
		}
	}
}
