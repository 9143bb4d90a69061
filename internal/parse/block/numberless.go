package block

import (
	"regexp"
	"strings"
)

// NoNumber is the Number of the pieces that releases up to 1.6 print:
//
//	Trace "List /api/v1/pods" (started 2016-05-02 14:27:08.451902736 +0000 UTC):
//	[1.84263765s] [1.842600066s] Listing from storage done
//	[2.472341431s] [2.946µs] END
//
// They have no marker, so only a header before them shows what the later lines are.
const NoNumber = -1

// NumberlessPhrase is in every header that has no number, however it is quoted.
const NumberlessPhrase = " (started 20"

// The names allow for a wrapper's quoting, and the durations for its spelling of µ.
const (
	quotedName = `\\*"+([^"\\]+)\\*"+`
	durations  = `(?:\[[0-9][0-9a-zµ.\\]*s\] ){2}`
)

var (
	numberlessHeader = regexp.MustCompile(`Trace ` + quotedName + ` \(started (20[^()]{20,80})\):`)
	numberlessStep   = regexp.MustCompile(durations)
)

// FindNumberless returns the first piece without a number in text, with the
// offsets of its start and its end. The start is -1 if there is none. Steps are
// looked for only if inBlock says that a header has come.
func FindNumberless(text string, inBlock bool) (p Piece, start, end int) {
	var header, step []int
	if inBlock {
		step = numberlessStep.FindStringIndex(text)
	}
	before := text
	if step != nil {
		before = text[:step[0]]
	}
	if strings.Contains(before, NumberlessPhrase) {
		header = numberlessHeader.FindStringSubmatchIndex(before)
	}
	p = Piece{Number: NoNumber}
	var ok bool
	switch {
	case header != nil:
		start, end = header[0], header[1]
		p.Kind, p.Zoned, p.Name = Header, true, validCopy(text[header[2]:header[3]])
		started := validCopy(text[header[4]:header[5]])
		p.Text = `Trace "` + p.Name + `" (started ` + started + "):"
		p.Start, ok = parseStarted(started)
		ok = ok && isPlausible(p.Start)
	case step != nil:
		start = step[0]
		// Where the newlines are lost, the next step ends this one.
		if next := numberlessStep.FindStringIndex(text[step[1]:]); next != nil {
			text = text[:step[1]+next[0]]
		}
		end, _ = cutOldStep(text, start)
		end = max(end, step[1])
		p.Kind, p.Text = OldStep, strings.ReplaceAll(validCopy(text[start:end]), `\u00b5`, "µ")
		ok = p.parseOldStep(p.Text)
	default:
		return p, -1, -1
	}
	p.Damaged = !ok
	return p, start, end
}

// validCopy keeps a piece from holding on to the long line that it was in.
func validCopy(text string) string { return strings.Clone(strings.ToValidUTF8(text, "\uFFFD")) }
