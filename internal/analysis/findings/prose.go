package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/words"
)

// Prose is text in which a log's words stand between two marks, so that a view
// can make them harmless.
type Prose string

const mark = "\x00"

// Parts returns the text in pieces. Those at odd indexes are a log's words.
func (p Prose) Parts() []string { return strings.Split(string(p), mark) }

// Plain returns the text without its marks.
func (p Prose) Plain() string { return strings.ReplaceAll(string(p), mark, "") }

func quote(name string) Prose { return Prose(mark + strings.ReplaceAll(name, mark, "\uFFFD") + mark) }

// say is for a format whose arguments are numbers, this program's words, or Prose.
func say(format string, args ...any) Prose { return Prose(fmt.Sprintf(format, args...)) }

// list spells "a, b and c".
func list(items []Prose) (text Prose) {
	for i, item := range items {
		if i > 0 && i == len(items)-1 {
			text += " and "
		} else if i > 0 {
			text += ", "
		}
		text += item
	}
	return text
}

// names spells a few of a log's names, and counts the rest.
func names(all []string) Prose {
	const most = 3
	var items []Prose
	for _, name := range all[:min(len(all), most)] {
		items = append(items, quote(name))
	}
	if len(all) > most {
		items = append(items, say("%d more", len(all)-most))
	}
	return list(items)
}

// counted spells "1 slow read, of 1.20s" or "3 slow reads, the longest 1.64s".
func counted(bs bursts, noun string) Prose {
	switch n, longest := bs.count(), bs.longest(); {
	case longest == 0:
		return Prose(words.Count(n, noun))
	case n == 1:
		return say("1 %s, of %s", noun, words.Duration(longest))
	default:
		return say("%s, the longest %s", words.Count(n, noun), words.Duration(longest))
	}
}

// times spells "once", "twice" and "3 times".
func times(n int) string {
	if n < 1 || n > 2 {
		return words.Count(n, "time")
	}
	return [...]string{"once", "twice"}[n-1]
}

// typically spells how long waits took: "820ms (up to 1.60s)".
func typically(ws waits) Prose {
	median, longest := words.Duration(ws.median(wait.took)), words.Duration(ws.longest())
	if median == longest {
		return Prose(median)
	}
	return say("%s (up to %s)", median, longest)
}

// sentences joins those that are not empty.
func sentences(all ...Prose) (text Prose) {
	for i, sentence := range slices.DeleteFunc(all, func(p Prose) bool { return p == "" }) {
		if i > 0 {
			text += " "
		}
		text += sentence
	}
	return text
}
