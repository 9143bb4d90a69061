package term

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
)

// Safe makes text from a log harmless on a terminal, and one line long. Control
// characters and those that reorder text are spelled as Go escapes.
func Safe(text string) string {
	var out strings.Builder
	for _, r := range text { // an invalid byte reads as U+FFFD
		switch {
		case r == '\n' || r == '\t':
			out.WriteByte(' ')
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Width returns the columns that text without colour takes.
func Width(text string) int { return uniseg.StringWidth(text) }

// Truncate shortens text to width columns, ending it with an ellipsis.
func Truncate(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	if width < 1 {
		return ""
	}
	head, _ := split(text, width-1)
	return head + "…"
}

// split returns the longest beginning of text that fits, and the rest.
func split(text string, width int) (head, rest string) {
	rest = text
	for state := -1; rest != ""; {
		_, after, columns, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= columns; width < 0 {
			break
		}
		rest, state = after, next
	}
	return text[:len(text)-len(rest)], rest
}

// Pad fits text to exactly width columns, on the left.
func Pad(text string, width int) string {
	text = Truncate(text, width)
	return text + strings.Repeat(" ", max(0, width-Width(text)))
}

// PadLeft fills text to width columns, on the right.
func PadLeft(text string, width int) string {
	return strings.Repeat(" ", max(0, width-Width(text))) + text
}

// Wrap breaks text into lines of at most width columns, at spaces where it can.
func Wrap(text string, width int) (lines []string) {
	for text != "" {
		head, rest := split(text, max(width, 2))
		if space := strings.LastIndexByte(head, ' '); space > 0 && rest != "" && rest[0] != ' ' {
			head, rest = text[:space], text[space:]
		}
		if head == "" { // one cluster is wider than the line
			head, rest, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
		}
		lines, text = append(lines, strings.TrimRight(head, " ")), strings.TrimLeft(rest, " ")
	}
	return lines
}

// Duration spells d in about three figures: 679ms, 2.88s, 12.3s, 5m02s, 3h05m.
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(-d)
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 9995*time.Millisecond:
		return fmt.Sprintf("%.2fs", d.Seconds())
	case d < 59950*time.Millisecond:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d.Round(time.Second) < time.Hour:
		d = d.Round(time.Second)
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	d = d.Round(time.Minute)
	return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
}

// Count spells "1 block" and "2 blocks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
