// Package term has what the terminal views share: the screen's width and
// colours, text that is safe to print, and bars.
package term

import (
	"io"
	"os"
	"strconv"

	xterm "golang.org/x/term"

	"github.com/klog2otel/klog2otel/spans"
)

// A Screen is where a view is drawn.
type Screen struct {
	Width  int
	Colour bool
}

const (
	pipeWidth = 100
	minWidth  = 40
)

// Detect describes w. COLUMNS overrides the width, and NO_COLOR the colour.
func Detect(w io.Writer) Screen {
	screen := Screen{Width: pipeWidth}
	if file, ok := w.(*os.File); ok && IsTerminal(file) {
		screen.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := xterm.GetSize(int(file.Fd())); err == nil && width > 0 {
			screen.Width = width
		}
	}
	if width, err := strconv.ParseInt(os.Getenv("COLUMNS"), 10, 16); err == nil && width > 0 {
		screen.Width = int(width)
	}
	screen.Width = max(screen.Width, minWidth)
	return screen
}

// IsTerminal reports whether a person is at the other end of file.
func IsTerminal(file *os.File) bool { return xterm.IsTerminal(int(file.Fd())) }

// A Style is the parameters of an SGR escape code. The sixteen basic colours
// follow the user's theme, light or dark.
type Style string

// The styles that do not stand for a cause.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// StyleOf returns a cause's colour.
func StyleOf(cause spans.Cause) Style {
	switch cause {
	case spans.Etcd, spans.Volume:
		return "34"
	case spans.Webhook:
		return "35"
	case spans.Admission, spans.EventHandlers:
		return "33"
	case spans.Cache, spans.Scheduling:
		return "36"
	case spans.RequestBody:
		return "92"
	case spans.Response:
		return "32"
	case spans.Encryption, spans.IPTables:
		return "95"
	case spans.CPU:
		return "93"
	case spans.Queue:
		return "96"
	case spans.Authentication:
		return "91"
	case spans.Authorization, spans.Conflict:
		return "31"
	case spans.Aggregated, spans.APIServer:
		return "94"
	default:
		return Dim
	}
}

// Paint styles text, if the screen has colour. Measure and pad text first.
func (s Screen) Paint(style Style, text string) string {
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
