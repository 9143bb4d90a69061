package join

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/spans"
)

// The phrases lack their first letter, which changed case when these lines
// became structured.
const (
	abortPhrase       = "imeout or abort while handling"
	postTimeoutPhrase = "ost-timeout activity"
	webhookPhrase     = "Failed calling webhook, failing "
)

// Phrases mark the lines that say what a block does not: that it failed.
var Phrases = unwrap.NewPhrases(abortPhrase, postTimeoutPhrase, webhookPhrase)

var (
	abortID       = regexp.MustCompile(`audit-?ID"?[=:] ?"([^"]+)"`)
	postTimeout   = regexp.MustCompile(`(?:, |method"?[=:] ?")([A-Z]+)(?: |",? ?"?path"?[=:] ?)"([^"]+)"`)
	webhookFailed = regexp.MustCompile(`^` + webhookPhrase + `(open|closed) (\S+): (.*)`)
)

// A Note is a line beside the blocks that reports a failure.
type Note struct {
	remark  unwrap.Remark
	message string

	auditID      string // of an aborted request
	method, path string // of a request that outlasted its timeout
	webhook      string
	failsClosed  bool

	quietSince time.Time
}

// ParseNote reads a remark on one of the Phrases. It returns nil if the line
// does not say which request or webhook it is about.
func ParseNote(r unwrap.Remark) *Note {
	n := &Note{remark: r}
	timed := r.HasClock || !r.Stamp.IsZero()
	if m := abortID.FindStringSubmatch(r.Text); m != nil && strings.HasPrefix(r.Text, abortPhrase) {
		n.auditID, n.message = m[1], "t"+abortPhrase
	} else if m := postTimeout.FindStringSubmatch(r.Text); m != nil && timed && strings.HasPrefix(r.Text, postTimeoutPhrase) {
		n.method, n.path, n.message = m[1], m[2], "the request timed out (post-timeout activity)"
	} else if m := webhookFailed.FindStringSubmatch(r.Text); m != nil && timed {
		n.failsClosed, n.webhook, n.message = m[1] == "closed", m[2], m[3]
	} else {
		return nil
	}
	return n
}

// after returns how long after the block's end the note was written. klog's
// header has no year and no zone, so it is read as being on the nearest day.
func (n *Note) after(b *Block) time.Duration {
	const day = 24 * time.Hour
	switch {
	case n.remark.HasClock:
		d := n.remark.Clock - (time.Duration(b.Root.End.UnixNano())+b.Zone)%day
		return (d+day+day/2)%day - day/2
	case n.remark.Stamp.IsZero():
		return 0
	}
	return n.remark.Stamp.Sub(b.Root.End)
}

// applyNotes marks the failures that the lane's notes report for e.
func (l *lane) applyNotes(e *entry) {
	if len(l.notes) == 0 {
		return
	}
	if e.request {
		l.useNote(e, e.Root, func(n *Note) bool {
			return n.auditID != "" && n.auditID == e.auditID && n.after(e.Block) <= settle && n.after(e.Block) >= -e.Root.Duration()
		})
		l.useNote(e, e.Root, func(n *Note) bool { return l.timedOut(e, n) })
	}
	for s := range (&spans.Trace{Root: e.Root}).All() {
		// A call that returns records a step, so only one with none can have failed.
		if len(s.Children) > 0 || !kube.IsWebhook(s) {
			continue
		}
		n := l.useNote(e, s, func(n *Note) bool {
			at := e.Root.End.Add(n.after(e.Block))
			return n.webhook == s.Attribute(spans.KeyWebhook).AsString() && at.After(s.Start) && at.Before(s.End.Add(nearly))
		})
		if n != nil && n.failsClosed && e.Root.Error == "" {
			e.Root.Error = n.message
		}
	}
}

// useNote fails s with the fitting note that is nearest to its end, if any.
func (l *lane) useNote(e *entry, s *spans.Span, fits func(*Note) bool) *Note {
	distance := func(n *Note) time.Duration { return (n.after(e.Block) + e.Root.End.Sub(s.End)).Abs() }
	best := -1
	for i, n := range l.notes {
		if fits(n) && (best < 0 || distance(n) < distance(l.notes[best])) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	n := l.notes[best]
	l.notes = slices.Delete(l.notes, best, best+1)
	e.cover(n.remark.Offset, n.remark.Offset)
	if s.Error == "" {
		s.Error = n.message
	}
	return n
}

// timedOut reports whether a post-timeout line is about e. It names no
// audit-id, so there must be such a line for every request that it fits.
func (l *lane) timedOut(e *entry, n *Note) bool {
	fits := func(e *entry, n *Note) bool {
		const soon = 50 * time.Millisecond
		return n.path != "" && n.after(e.Block) > -nearly && n.after(e.Block) < soon &&
			n.path == e.Root.Attribute(spans.KeyPath).AsString() && n.method == e.Root.Attribute(spans.KeyMethod).AsString()
	}
	if !fits(e, n) {
		return false
	}
	lines, requests := 0, 1
	for _, other := range l.notes {
		if fits(e, other) {
			lines++
		}
	}
	for _, rival := range l.fresh {
		if rival.request && fits(rival, n) {
			requests++
			rival.cover(e.First, e.Last)
		}
	}
	if lines < requests {
		n.path = "" // or it would go to whichever request is left
		*l.joiner.Ambiguous++
	}
	return lines >= requests
}
