package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/words"
)

// causes is the section that gives each cause its share and its timeline.
type causes struct{ *stats.Summary }

func (c causes) markdown() string {
	const width = 88
	if lines := c.lines(term.Screen{Width: width}); lines != nil {
		return "```text\n" + Document{c}.Terminal(term.Screen{Width: width}) + "```\n"
	}
	return ""
}

func (c causes) lines(screen term.Screen) []string {
	shown := c.MainCauses()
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

	full := roundUp(timeline.Peak)
	figure := strconv.FormatFloat(full, 'f', -1, 32)
	legend := fmt.Sprintf("Average waiting in each %s (█ is %s)", timeline.Step, figure)
	if term.Width(legend) > steps {
		legend = fmt.Sprintf("█ is %s waiting", figure)
	}
	figures := func(share, time string) string {
		return term.PadLeft(share, shareWidth) + term.PadLeft(term.Truncate(time, timeWidth-1), timeWidth) + columnGap
	}
	lines := []string{screen.Paint(term.Bold, term.Pad("Cause", nameWidth)) +
		screen.Paint(term.Dim, figures("Share", "Time")+term.Truncate(legend, steps))}
	for _, cause := range shown {
		style := term.StyleOf(cause)
		lines = append(lines, screen.Paint(style, term.Pad(string(cause), nameWidth))+
			figures(words.Percent(c.ByCause[cause], c.Total), c.ByCause[cause].String())+
			screen.Paint(style, sparkline(timeline.Waiting[cause], full)))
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

// roundUp returns the top of the scale: peak, rounded up to one significant digit.
func roundUp(peak float64) float64 {
	if peak == 0 {
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(peak)))
	return math.Ceil(peak/unit-roundingError) * unit
}

// roundingError keeps a sum of fractions from being rounded up past a whole number.
const roundingError = 1e-9

// sparkline rounds up, so that the smallest value above 0 is still visible.
func sparkline(values []float64, full float64) string {
	levels, line := []rune(" ▁▂▃▄▅▆▇█"), make([]rune, len(values))
	for i, value := range values {
		line[i] = levels[min(8, int(math.Ceil(8*value/full-roundingError)))]
	}
	return strings.TrimRight(string(line), " ")
}

// axis has the first time at the left, the last at the right, and the middle if it fits.
func (c causes) axis(width int) string {
	layout := clock(c.Start, c.End)
	start, end := c.Start.Format(layout), c.End.Format(layout)
	middle := c.Start.Add(c.End.Sub(c.Start) / 2).Format(layout)
	switch {
	case width >= 5*len(layout) && middle != start && middle != end:
		start = term.Pad(start, (width-len(middle))/2) + middle
	case width <= 2*len(layout):
		return term.Truncate(start, width)
	}
	return start + term.PadLeft(end, width-len(start))
}
