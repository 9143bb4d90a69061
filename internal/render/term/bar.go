package term

import (
	"math"
	"strings"
)

// Bar draws the stretch between two fractions of width columns, after as many
// spaces as precede it. Even an instant is visible.
func Bar(from, to float64, width int) (indent, bar string) {
	const eighths = " ▏▎▍▌▋▊▉"
	// Both ends count in eighths of a cell. A bar can start only at a whole or half cell.
	start := min(int(math.Round(from*float64(2*width)))*4, 8*width-4)
	end := min(max(int(math.Round(to*float64(8*width))), start+1), 8*width)
	indent = strings.Repeat(" ", max(0, start/8))
	if start%8 != 0 {
		bar, start = "▐", start+4
	}
	if end > start {
		bar += strings.Repeat("█", (end-start)/8) + strings.TrimSpace(string([]rune(eighths)[end%8]))
	}
	return indent, bar
}

// Dots draws a stretch about which nothing is known, as [Bar] does one.
func Dots(from, to float64, width int) (indent, dots string) {
	start := min(int(math.Round(from*float64(width))), width-1)
	end := min(int(math.Round(to*float64(width))), width)
	return strings.Repeat(" ", max(0, start)), strings.Repeat("·", max(1, end-start))
}
