package findings

import (
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
)

// clientName names a sender as a culprit: by its program, and by its user too
// if that says more.
func (q *inquiry) clientName(w wait) string { return nameOf(q.sender(w)) }

func (q *inquiry) sender(w wait) load.Sender {
	return load.Sender{Client: nameIn(&q.clients, w.client), User: nameIn(&q.users, w.user)}
}

func nameOf(s load.Sender) string {
	switch {
	case s.Client == "":
		return s.User
	case s.User == "" || s.User == "system:nodes":
		return s.Client
	}
	return s.Client + " (" + s.User + ")"
}

// who spells a culprit, which is empty if the log does not name its client.
func who(culprit string) Prose {
	if client, user, named := strings.Cut(culprit, " ("); named {
		return say("%s (%s)", quote(client), quote(strings.TrimSuffix(user, ")")))
	} else if culprit != "" {
		return quote(culprit)
	}
	return "A client"
}

// A change compares a sender's rate during some trouble with that in a calmer time.
type change struct {
	// during and usual are in a second, and share is of all senders' during.
	during, usual, share float64
	// tide is how many times their usual rate all the others sent, and at least 1.
	tide float64
}

// busy is the requests a second from which a client can matter: twice client-go's default limit.
const busy = 10.0

// none is the requests a second that count as none.
const none = 0.05

// isRise is for a rate that has at least trebled against the others'. All rise
// together when another server's clients move over.
func (c change) isRise() bool { return c.during >= 3*c.tide*max(c.usual, none) }

func (c change) String() string {
	if c.usual < none {
		return string(say("%s a second, up from almost none", rate(c.during)))
	}
	return string(say("%s a second, up from %s", rate(c.during), rate(c.usual)))
}

func rate(perSecond float64) Prose {
	if perSecond < 9.95 {
		return say("%.1f", perSecond)
	}
	return say("%.0f", perSecond)
}

// calmTimes are how far from some trouble to look for the usual rates, the
// nearest first. Load that grows slowly has risen long before a request is slow.
var calmTimes = [...]time.Duration{slack, time.Minute, 5 * time.Minute, 30 * time.Minute}

// changeOf compares what a sender did with the least that it did before the
// trouble, or else after it. It looks so many of calmTimes away, passes over the
// trouble's repeats, and reports whether the logs have such a time at all.
func (q *inquiry) changeOf(
	s load.Sender, trouble interval, repeats cover, far int, of func(load.Usage) int32,
) (c change, known bool) {
	// count returns what the sender and the others sent in some times, and in how many seconds.
	count := func(times cover) (own, others, seconds float64) {
		for _, i := range times {
			usage, covered := q.load.Between(i.start(), i.end())
			for _, u := range usage {
				others += float64(of(u))
			}
			own, seconds = own+float64(of(usageOf(usage, s))), seconds+covered.Seconds()
		}
		return own, others - own, seconds
	}
	own, others, seconds := count(cover{trouble})
	if seconds == 0 {
		return c, false
	}
	c.during, c.share = own/seconds, own/max(own+others, 1)
	othersDuring := others / seconds

	step := q.load.Step()
	for _, side := range [...]int64{-1, 1} {
		for i := range far {
			near, away := (calmTimes[i] + step).Microseconds(), (calmTimes[i+1] + 2*step).Microseconds()
			calm := interval{trouble.from - away, trouble.from - near}
			if side > 0 {
				calm = interval{trouble.to + near, trouble.to + away}
			}
			own, others, seconds := count(repeats.gapsIn(calm, step))
			if seconds >= 2 && (!known || own/seconds < c.usual) {
				c.usual, c.tide, known = own/seconds, max(1, othersDuring/max(others/seconds, busy)), true
			}
		}
		if known {
			break
		}
	}
	return c, known
}

// usageOf goes by the program alone where one of the logs names no user.
func usageOf(usage map[load.Sender]load.Usage, s load.Sender) (sum load.Usage) {
	for other, u := range usage {
		if other.Client == s.Client && (other.User == s.User || other.User == "" || s.User == "") {
			sum.Requests, sum.Lists, sum.Refused = sum.Requests+u.Requests, sum.Lists+u.Lists, sum.Refused+u.Refused
			sum.Held, sum.ListsHeld = sum.Held+u.Held, sum.ListsHeld+u.ListsHeld
		}
	}
	return sum
}

func allRequests(u load.Usage) int32 { return u.Requests }

// acceptedRequests leaves out the retries that being refused brings about.
func acceptedRequests(u load.Usage) int32 { return u.Requests - u.Refused }

func unlimitedLists(u load.Usage) int32 { return u.Lists }

// riser returns the sender whose rate rose the most when some trouble began, if
// the rise is half of all that was sent.
func (q *inquiry) riser(trouble interval) (sender load.Sender, c change, found bool) {
	usage, _ := q.load.Between(trouble.start(), trouble.end())
	for s, u := range usage {
		if most := usage[sender].Requests; u.Requests > most || u.Requests == most && nameOf(s) < nameOf(sender) {
			sender = s
		}
	}
	c, known := q.changeOf(sender, trouble, nil, 1, acceptedRequests)
	return sender, c, known && nameOf(sender) != "" && c.isRise() && c.share >= 0.5 && c.during >= busy
}

// whatChanged is a lead for a finding that has no cause.
func (q *inquiry) whatChanged(ws waits) Prose {
	var longest waits
	for _, spell := range ws.spells(spellGap) {
		if len(spell) > len(longest) {
			longest = spell
		}
	}
	if len(longest) == 0 {
		return ""
	}
	if sender, c, found := q.riser(longest.extent()); found {
		return say("At the time %s sent %s.", who(nameOf(sender)), c)
	}
	return ""
}
