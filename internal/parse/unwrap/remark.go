package unwrap

import (
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/parse/block"
)

// A Remark is a line that holds one of the [Phrases].
type Remark struct {
	Origin
	Text string // from the phrase on, decoded

	// Clock is the local time of day in klog's header, if HasClock.
	Clock    time.Duration
	HasClock bool
}

// remarks searches text that belongs to no block.
func (s *Scanner) remarks(text string, origin *Origin) {
	for _, phrase := range s.config.Phrases.list {
		for from := 0; len(text)-from >= len(phrase); {
			i := strings.Index(text[from:], phrase)
			if i < 0 {
				break
			}
			before, rest := text[from:from+i], text[from+i:]
			if !inClientsValue(before) {
				s.remark(before, rest[:min(len(rest), maxContext)], *origin)
			}
			from += i + len(phrase)
		}
	}
}

func (s *Scanner) remark(before, text string, origin Origin) {
	r := Remark{Origin: origin, Text: Unquote(text)}
	prefix, header := cutKlogHeader(before)
	if header != "" {
		r.Clock, r.HasClock = block.ParseClock(header[len("E1225 "):])
	}
	if header != "" && r.Text == text {
		r.readPrefix(prefix, s.coloured)
	} else {
		_, after := quotingOf(text[max(0, firstMark(text)):]).decode(text)
		r.readRecord(before, after, s.coloured)
	}
	for i := range len(r.Text) {
		if r.Text[i] == '\n' || r.Text[i] == '\t' || block.IsKlogHeader(r.Text[i:]) {
			r.Text = r.Text[:i]
			break
		}
	}
	r.Text = strings.ToValidUTF8(strings.Clone(block.TrimWrapper(r.Text)), "\uFFFD")
	s.config.Remark(r)
}
