package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// causes is the section that gives each cause its share and its timeline.
type causes struct{ *stats.Summary }

// MainCauses returns the causes with half a percent of the time or more.
func MainCauses(s *stats.Summary) []spans.Cause {
	return slices.DeleteFunc(s.Causes(), func(cause spans.Cause) bool { return s.ByCause[cause] < s.Total/200 })
}

func (c causes) markdown() string {
	const width = 88
	if lines := c.lines(term.Screen{Width: width}); lines != nil {
		return "```text\n" + Document{c}.Terminal(term.Screen{Width: width}) + "```\n"
	}
	return ""
}

func (c causes) lines(screen term.Screen) []string {
	shown := MainCauses(c.Summary)
	if len(shown) == 0 {
		return nil
	}
	const shareWidth, timeWidth, mostSteps = 7, 8, 120
	nameWidth := len("stalls")
	for _, cause := range shown {
		nameWidth = max(nameWidth, len(cause))
	}
	margin := nameWidth + shareWidth + timeWidth + len(columnGap)
	steps := min(screen.Width-margin, mostSteps)
	timeline := c.Timeline(steps)

	full := max(timeline.Peak, 8)
	legend := fmt.Sprintf("Waiting in each %s (█ is %d)", timeline.Step, full)
	if term.Width(legend) > steps {
		legend = fmt.Sprintf("█ is %d waiting", full)
	}
	lines := []string{screen.Paint(term.Bold, term.Pad("Cause", nameWidth)) +
		screen.Paint(term.Dim, term.PadLeft("Share", shareWidth)+term.PadLeft("Time", timeWidth)+columnGap+term.Truncate(legend, steps))}
	for _, cause := range shown {
		style := term.StyleOf(cause)
		lines = append(lines, screen.Paint(style, term.Pad(string(cause), nameWidth))+term.PadLeft(words.Percent(c.ByCause[cause], c.Total), shareWidth)+
			term.PadLeft(term.Truncate(c.ByCause[cause].String(), timeWidth-1), timeWidth)+columnGap+screen.Paint(style, sparkline(timeline.Waiting[cause], full)))
	}
	if len(c.Stalls) > 0 {
		line := screen.Paint(term.Dim, term.Pad("stalls", margin))
		for _, cause := range timeline.Stalled {
			if cause == "" {
				line += screen.Paint(term.Dim, "·")
			} else {
				line += screen.Paint(term.StyleOf(cause), "━")
			}
		}
		lines = append(lines, line)
	}
	return append(lines, strings.Repeat(" ", margin)+screen.Paint(term.Dim, c.axis(steps)))
}

// sparkline shows even one in a million.
func sparkline(counts []int, full int) string {
	levels, line := []rune(" ▁▂▃▄▅▆▇█"), make([]rune, len(counts))
	for i, count := range counts {
		line[i] = levels[(8*count+full-1)/full]
	}
	return strings.TrimRight(string(line), " ")
}

// axis has the first time at the left, the last at the right, and the middle if it fits.
func (c causes) axis(width int) string {
	layout := clock(c.Start, c.End)
	start, middle, end := c.Start.Format(layout), c.Start.Add(c.End.Sub(c.Start)/2).Format(layout), c.End.Format(layout)
	switch {
	case width >= 5*len(layout) && middle != start && middle != end:
		start = term.Pad(start, (width-len(middle))/2) + middle
	case width <= 2*len(layout):
		return term.Truncate(start, width)
	}
	return start + term.PadLeft(end, width-len(start))
}
