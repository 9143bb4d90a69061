// Package view puts summaries and comparisons into words and tables, and lays
// those out for a terminal or as Markdown.
package view

import (
	"fmt"
	"strings"

	"github.com/klog2otel/klog2otel/internal/render/term"
)

// A Text keeps this program's words apart from a log's, which each format has
// to make harmless in its own way.
type Text []Phrase

// A Phrase is part of a Text.
type Phrase struct {
	Words   string
	FromLog bool
}

func say(format string, args ...any) Text { return Text{{Words: fmt.Sprintf(format, args...)}} }

func quote(words string) Text { return Text{{Words: words, FromLog: true}} }

// String returns the text fit for a terminal.
func (t Text) String() string {
	var out strings.Builder
	for _, phrase := range t {
		out.WriteString(phrase.Words)
	}
	return term.Safe(out.String())
}

// codeSpan spells ` and | as hex escapes, because Markdown renderers disagree on how
// to escape them inside a code span in a table.
var codeSpan = strings.NewReplacer("`", `\x60`, "|", `\x7c`)

// markdown puts a log's words in code spans, where no link, mention or tag is live.
func (t Text) markdown() string {
	var out strings.Builder
	for _, phrase := range t {
		if !phrase.FromLog {
			out.WriteString(phrase.Words)
		} else if phrase.Words != "" {
			out.WriteString("`" + codeSpan.Replace(term.Safe(phrase.Words)) + "`")
		}
	}
	return out.String()
}

// list spells "a, b and c". With more items than most, it spells "a, b and 5 more".
func list[T any](items []T, most int, spell func(T) Text) (text Text) {
	if len(items) == most+1 {
		most++ // "1 more" would save nothing
	}
	var parts []Text
	for _, item := range items[:min(most, len(items))] {
		parts = append(parts, spell(item))
	}
	if len(items) > most {
		parts = append(parts, say("%d more", len(items)-most))
	}
	for i, part := range parts {
		if i == len(parts)-1 && i > 0 {
			text = append(text, say(" and ")...)
		} else if i > 0 {
			text = append(text, say(", ")...)
		}
		text = append(text, part...)
	}
	return text
}
