package block

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// describe builds a block, and spells its length, each item's time and what it holds, and what is wrong.
func describe(texts ...string) string {
	pieces := make([]Piece, len(texts))
	for i, text := range texts {
		if Index(text) == 0 {
			pieces[i] = Parse(text)
		} else {
			pieces[i], _, _ = FindNumberless(text, true)
		}
	}
	var b Block
	err := b.Build(pieces)
	if err != nil {
		return err.Error()
	}
	words := []string{b.Duration.String() + ":"}
	for _, item := range b.Items {
		if words = append(words, item.At.String()); item.IsOperation {
			words = append(words, fmt.Sprint("holds ", item.Holds))
		}
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + b.Missing)
}

func TestBuild(t *testing.T) {
	const (
		operation  = `Trace[7]: ["Op" 8000ms (09:00:01.000)`
		zoned      = `Trace[7]: "Get /a" (started: 2019-03-10 09:00:00 +0000 UTC) (total time: 9s):`
		numberless = `Trace "Get /a" (started 2016-03-10 09:00:00 +0000 UTC):`
	)
	stepAt := func(ms int, clock string) string { return fmt.Sprintf(`Trace[7]: ---"S" %dms (%s)`, ms, clock) }
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"END is more exact": {[]string{header, `Trace[7]: [9.0004s] [9s] END`}, "9.0004s:"},
		"nested":            {[]string{header, operation, operation, step + "]]", end}, "9s: 1s holds 2 1s holds 1 9s"},
		"past midnight": {
			[]string{strings.Replace(header, "09:00:00", "23:59:58", 1), stepAt(5000, "00:00:03.000"), end}, "9s: 5s"},
		"clocks go forward": {[]string{header, stepAt(5000, "10:00:05.000"), end}, "9s: 5s"},
		"clocks go back":    {[]string{header, stepAt(5000, "08:00:05.000"), end}, "9s: 5s"},
		"seconds printed as zero": {
			[]string{header, stepAt(3100, "09:00:00.100"), stepAt(5400, "09:00:00.500"), end}, "9s: 3.1s 8.5s"},
		"an old block needs no END": {[]string{zoned, `Trace[7]: [8s] [8s] Done`}, "9s: 8s"},
		"no number":                 {[]string{numberless, `[8s] [8s] Done`, `[9s] [1s] END`}, "9s: 8s"},

		"no END":              {[]string{header, step}, "9s: 9s it has no END"},
		"no number or END":    {[]string{numberless, `[8s] [8s] Done`}, "8s: 8s it has no END"},
		"a cut step":          {[]string{header, step, step[:20], step, end}, "9s: 9s one of its lines is cut"},
		"a bracket too few":   {[]string{header, operation, step, end}, "9s: its brackets do not match"},
		"a bracket too many":  {[]string{header, step + "]", end}, "9s: its brackets do not match"},
		"another day's step":  {[]string{header, stepAt(1, "13:00:00.001"), end}, "9s: the time of a step"},
		"a cut header":        {[]string{header[:40], end}, "block skipped: its first line is cut"},
		"another block's END": {[]string{header, `Trace[7]: [1s] [1s] END`}, "block skipped: its first line and"},
		"no length at all":    {[]string{numberless}, "block skipped: it has only its first line"},
		"too deep": {
			append([]string{header}, slices.Repeat([]string{operation}, MaxDepth+1)...), "block refused: it is nested"},
	} {
		// A complaint may go on, and a block that is whole has none.
		got, isWhole := describe(c.pieces...), strings.HasSuffix(c.want, "s:") || c.want[len(c.want)-2] <= '9'
		if !strings.HasPrefix(got, c.want) || isWhole && got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
