package load

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// An Onset sets the traffic at the start of some trouble against that before it.
// A surge may be the cause, or the retries of a victim: the findings judge that.
type Onset struct {
	At time.Time `json:"at"`
	// Before and During are requests a second, from all senders.
	Before float64 `json:"before_per_second"`
	During float64 `json:"during_per_second"`
	Surges []Surge `json:"surges"` // the largest first
}

// A Surge is a sender that began to ask for much more.
type Surge struct {
	Client string `json:"client"`
	User   string `json:"user,omitempty"`
	// OfLists says that the rates are of lists with no limit, and not of all its requests.
	OfLists bool    `json:"of_unlimited_lists"`
	Before  float64 `json:"before_per_second"`
	During  float64 `json:"during_per_second"`
}

// Onset compares the first minute of a period with the ten minutes before. It is
// nil if the logs hold too little of either.
func (t *Timeline) Onset(start, end time.Time) *Onset {
	const lookBack, lookAhead, leastSteps = 10 * time.Minute, time.Minute, 3
	step := t.Step()
	// A client begins a moment before the first request is slow, so a step is left out.
	before, quiet := t.Between(start.Add(-max(lookBack, 10*step)), start.Add(-2*step))
	until := start.Add(min(end.Sub(start), lookAhead))
	during, _ := t.Between(start, until)
	if quiet < leastSteps*step || len(during) == 0 {
		return nil
	}
	troubled := time.Duration(t.stepOf(until.UnixMicro())-t.stepOf(start.UnixMicro())+1) * step

	var all [2]Usage
	for i, usages := range [...]map[Sender]Usage{before, during} {
		for _, u := range usages {
			all[i].add(u)
		}
	}
	o := &Onset{
		At: start, Before: perSecond(all[0].Requests, quiet), During: perSecond(all[1].Requests, troubled),
		Surges: []Surge{},
	}
	// A surge is threefold, and a tenth of all requests or of all the time held.
	surges := func(was, is int32) bool {
		const factor, least = 3, 10
		return is >= least && float64(is)/troubled.Seconds() >= factor*float64(was+1)/quiet.Seconds()
	}
	for sender, is := range during {
		was, s := before[sender], Surge{Client: sender.Client, User: sender.User}
		switch {
		case sender == Sender{}:
			continue
		case surges(was.Lists, is.Lists) && is.ListsHeld >= all[1].Held/10:
			s.OfLists, s.Before, s.During = true, perSecond(was.Lists, quiet), perSecond(is.Lists, troubled)
		case surges(was.Requests, is.Requests) && is.Requests >= all[1].Requests/10:
			s.Before, s.During = perSecond(was.Requests, quiet), perSecond(is.Requests, troubled)
		default:
			continue
		}
		o.Surges = append(o.Surges, s)
	}
	slices.SortFunc(o.Surges, func(a, b Surge) int {
		return cmp.Or(cmp.Compare(b.During-b.Before, a.During-a.Before),
			cmp.Compare(a.Client, b.Client), cmp.Compare(a.User, b.User))
	})
	return o
}

func perSecond(n int32, in time.Duration) float64 {
	return math.Round(100*float64(n)/in.Seconds()) / 100
}
