package join

import (
	"slices"
	"time"
)

// A pace is how long evidence waits once memory has run short.
type pace struct {
	// squeeze halves the margin for disorder so many times, and then haste divides the wait itself.
	squeeze int
	haste   time.Duration
	// The logs have got to about these times. Two guard against one stray line.
	at, before time.Duration
	added      int // by then
}

// margin allows for twice the disorder that the logs have shown, or for as much of it as fits.
func (j *Joiner) margin() time.Duration { return min(Reach+2*j.disorder, LongWait) >> j.pace.squeeze }

// distance is the same either way, since logs may run backwards.
func (p *pace) distance(e *entry) time.Duration {
	return min((e.end - p.at).Abs(), (e.end - p.before).Abs())
}

func (j *Joiner) releaseAtPace(now time.Time) {
	p, margin := &j.pace, j.margin()
	j.pairOld()
	j.release(now, func(e *entry, wait time.Duration) bool {
		if p.haste == 0 {
			return p.distance(e) >= wait+margin
		}
		return p.distance(e) >= min(wait, max(wait/p.haste, Reach/max(1, p.haste/64)))
	})
}

// pairOld does not wait for the margin, or old calls would queue behind new ones and outlast their events.
func (j *Joiner) pairOld() {
	for len(j.unpaired) > 0 && j.pace.distance(j.unpaired[0]) >= LongWait/4 {
		j.pair(shift(&j.unpaired))
	}
}

// Shed releases the evidence whose wait is over, as seen from the time at, and
// then more until at most that many bytes are held. The furthest from at goes first.
func (j *Joiner) Shed(now, at time.Time, bytes int) {
	p := &j.pace
	*p = pace{at: sinceEpoch(at), before: sinceEpoch(at), added: j.added}
	j.pairOld()
	for _, queue := range [...]*[]*entry{&j.short, &j.long, &j.events} {
		*queue = slices.DeleteFunc(*queue, func(e *entry) bool {
			if e.taken {
				j.forget(e)
			}
			return e.taken
		})
	}
	j.sortQueues(func(e *entry) time.Duration { return -p.distance(e) })
	for j.releaseAtPace(now); j.bytes > bytes; j.releaseAtPace(now) {
		if j.margin() >= Reach {
			p.squeeze++
		} else { // only now is anything given less than its wait
			p.haste = max(1, 2*p.haste)
		}
	}
}

// KeepPace goes on releasing as the last Shed did, a little at a time, so that
// the stages before and after have steady work. Once fewer than so many bytes
// are held, evidence gets its full wait again.
func (j *Joiner) KeepPace(now, at time.Time, bytes int) {
	const every = 32
	p := &j.pace
	if p.added == 0 || j.added < p.added+every {
		return
	}
	p.at, p.before, p.added = sinceEpoch(at), p.at, j.added
	if j.releaseAtPace(now); j.bytes < bytes {
		p.squeeze, p.haste = 0, 0
	}
}
