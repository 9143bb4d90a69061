// Package repeat makes logs of any length from short recordings of real ones.
//
// A round is one copy of a recording, with a later clock and fresh ids. Both
// depend on the round's number alone, so logs that were recorded together still
// join when they are repeated with the same period. Rounds may overlap, which
// gives more requests a second than were recorded. Rounds that overlap work in
// different namespaces, as the clients of a larger cluster would.
package repeat

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// A Log is entries, and the way to repeat them.
type Log struct {
	Entries []Entry
	// Period is the time from one round to the next, in whole milliseconds.
	Period time.Duration
	// Shift moves every time, by whole milliseconds.
	Shift time.Duration
	// Thin, if not zero, keeps one slow entry in so many, and others in each round.
	Thin int
}

// Rounds yields the entries of so many rounds in order of time, each with the
// time at which it is written. The text is valid until the next.
func (l Log) Rounds(rounds int) iter.Seq2[time.Time, []byte] {
	// Time is cut into periods. An entry has the same phase in each, and is from
	// the round that began lag periods before.
	type placed struct {
		Entry
		template   template
		index, lag int
		phase      time.Duration
	}
	first := slices.MinFunc(l.Entries, func(a, b Entry) int { return a.Written.Compare(b.Written) }).Written
	var all []placed
	longestLag := 0
	for i, e := range l.Entries {
		offset := e.Written.Sub(first)
		all = append(all, placed{e, compile(e.Text), i, int(offset / l.Period), offset % l.Period})
		longestLag = max(longestLag, all[i].lag)
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.phase, b.phase) })

	return func(yield func(time.Time, []byte) bool) {
		var text []byte
		for period := range rounds + longestLag {
			for i := range all {
				e := &all[i]
				n := period - e.lag
				if n < 0 || n >= rounds || e.Slow && l.Thin > 0 && (e.index+n)%l.Thin != 0 {
					continue
				}
				shift := l.Shift + time.Duration(n)*l.Period
				text = e.template.fill(text[:0], round{n, shift})
				if !yield(e.Written.Add(shift), text) {
					return
				}
			}
		}
	}
}
