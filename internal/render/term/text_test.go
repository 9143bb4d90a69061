package term_test

import (
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/render/term"
)

func TestTextIsSafeAndFits(t *testing.T) {
	for _, c := range [][2]string{
		{term.Safe("a\nb\x1b[2J\u202e\xff"), `a b\x1b[2J\u202e` + "\ufffd"},
		{term.Truncate("日本語", 5), "日本…"},
		{term.Pad("日本語", 4), "日… "},
		{term.PadLeft("語", 3), " 語"},
		{strings.Join(term.Wrap("one two threefourfive", 8), "|"), "one two|threefou|rfive"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
