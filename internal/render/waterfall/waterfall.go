// Package waterfall draws one request for a terminal or an incident channel.
package waterfall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/analysis/layout"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

const maxErrorLines = 4

// Draw returns the waterfall of t, with its times in zone. No line is wider
// than the screen.
func Draw(t *spans.Trace, screen term.Screen, zone *time.Location) string {
	c := canvas{Screen: screen}
	c.heading(t, zone)
	rows := layout.Rows(t)
	c.rows(rows, t.Duration())
	if t.Failed() && !slices.ContainsFunc(rows, func(r layout.Row) bool { return r.Span != nil && r.Span.Error == t.Root.Error }) {
		c.paragraph(term.Red, "", "✗ "+t.Root.Error, maxErrorLines)
	}
	return c.String()
}

type canvas struct {
	term.Screen
	strings.Builder
}

func (c *canvas) line(parts ...string) {
	c.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// paragraph wraps text from a log, after an indent that is safe already.
func (c *canvas) paragraph(style term.Style, indent, text string, most int) {
	width := c.Width - term.Width(indent)
	lines := term.Wrap(term.Safe(strings.Join(strings.Fields(text), " ")), width)
	if len(lines) > most {
		lines[most-1] = term.Truncate(lines[most-1]+" "+lines[most], width)
		lines = lines[:most]
	}
	for _, line := range lines {
		c.line(c.Paint(term.Dim, indent), c.Paint(style, line))
	}
}

// A flow puts words that must not be split on as few lines as they fit.
type flow struct {
	*canvas
	pending string
	used    int
}

func (f *flow) add(gap string, style term.Style, text string) {
	text = term.Truncate(term.Safe(text), f.Width)
	if f.used > 0 && f.used+term.Width(gap+text) > f.Width {
		f.end()
	}
	if f.used == 0 {
		gap = ""
	}
	f.pending, f.used = f.pending+f.Paint(term.Dim, gap)+f.Paint(style, text), f.used+term.Width(gap+text)
}

func (f *flow) end() {
	f.line(f.pending)
	f.pending, f.used = "", 0
}

func (c *canvas) heading(t *spans.Trace, zone *time.Location) {
	f := flow{canvas: c}
	f.add("", term.Bold, t.Root.Name)
	f.add("   ", term.Bold, words.Duration(t.Duration()))
	if t.Failed() {
		f.add("   ", term.Red, "failed")
	}
	gap := "   "
	for _, share := range t.Causes {
		if percent := 100 * float64(share.Duration) / float64(t.Duration()); percent >= 1 {
			f.add(gap, term.StyleOf(share.Cause), fmt.Sprintf("%s %.0f%%", share.Cause, percent))
			gap = " · "
		}
	}
	id := term.Safe(kube.IDOf(t))
	f.add(strings.Repeat(" ", max(3, c.Width-f.used-term.Width(id))), term.Plain, id)
	f.end()
	for _, detail := range details(t, zone) {
		f.add(" · ", term.Dim, detail)
	}
	f.end()
}

// details says when, what and who.
func details(t *spans.Trace, zone *time.Location) []string {
	text := func(key attribute.Key) string {
		value := t.Root.Attribute(key)
		if value.Type() == attribute.EMPTY {
			value, _ = t.Root.Resource.Value(key)
		}
		return value.String()
	}
	agent, _, _ := strings.Cut(text(spans.KeyUserAgent), " (")
	parts := []string{
		t.Root.Start.In(zone).Format("2006-01-02 15:04:05.000 MST"),
		strings.TrimSpace(text(spans.KeyMethod) + " " + cmp.Or(text(spans.KeyPath), text(spans.KeyEtcdKey), text("name"))),
		text(spans.KeyStatus), text(spans.KeyUser), agent,
		cmp.Or(text("k8s.pod.name"), text("service.instance.id"), text("host.name")),
	}
	if t.IsLongRunning() {
		parts = append(parts, "long-running")
	}
	if t.Root.Attribute(spans.KeyIncomplete).AsBool() {
		parts = append(parts, "incomplete in the log")
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func (c *canvas) rows(rows []layout.Row, total time.Duration) {
	const timeWidth = 10 // "  ≤12.3s  "
	labels, stems := make([]string, len(rows)), make([]string, len(rows))
	nameWidth := 0
	var tree Tree
	for i, row := range rows {
		var branch string
		branch, stems[i] = tree.Next(row.Depth, row.Last, i+1 < len(rows) && rows[i+1].Depth > row.Depth)
		labels[i] = branch + term.Safe(row.Name)
		nameWidth = max(nameWidth, term.Width(labels[i]))
	}
	nameWidth = min(nameWidth, c.Width-timeWidth-c.Width/4)
	barWidth := c.Width - nameWidth - timeWidth
	fraction := func(d time.Duration) float64 { return float64(d) / float64(max(total, 1)) }

	told := map[string]bool{}
	for i, row := range rows {
		length, draw, style := words.Duration(row.To-row.From), term.Bar, term.Plain
		switch {
		case row.Span == nil && row.Cause == spans.Unknown:
			draw, style = term.Dots, term.Dim
		case row.Span != nil && row.Span.Error != "":
			style = term.Red
		}
		if row.IsBound {
			length = "≤" + length
		}
		indent, bar := draw(fraction(row.From), fraction(row.To), barWidth)
		c.line(c.Paint(style, term.Pad(labels[i], nameWidth)), term.PadLeft(length, timeWidth-2), "  ", indent, c.Paint(term.StyleOf(row.Cause), bar))

		stem := term.Truncate(stems[i], c.Width/2)
		if row.Note != "" {
			c.paragraph(term.Dim, stem, "↳ "+row.Note, 2)
		}
		if s := row.Span; s != nil && s.Error != "" && !told[s.Error] &&
			!slices.ContainsFunc(s.Children, func(child *spans.Span) bool { return child.Error == s.Error }) {
			told[s.Error] = true
			c.paragraph(term.Red, stem, "✗ "+s.Error, maxErrorLines)
		}
	}
}

// A Tree draws the lines that connect rows, given in order with parents first.
type Tree struct{ stems []string }

// Next returns what precedes a row's name, and what precedes a note below it.
func (t *Tree) Next(depth int, last, hasChildren bool) (branch, stem string) {
	above := strings.Join(t.stems[:depth], "")
	branch, stem = "├─ ", "│  "
	if last {
		branch, stem = "└─ ", "   "
	}
	t.stems = append(t.stems[:depth], stem)
	if hasChildren {
		return above + branch, above + stem + "│ "
	}
	return above + branch, above + stem + "  "
}
