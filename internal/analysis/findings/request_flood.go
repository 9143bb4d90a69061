package findings

import (
	"net/http"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// crowd is how many slow requests at once are more than one client's usual workers.
const crowd = 16

// requestFlood finds the clients that filled a queue, or the server.
//
// A queue also fills when its requests are served slowly, and then the busiest
// client has the most in it. So the client must have sent far more than it
// usually does. Where the logs have no calm time, its requests must have been
// quick once they were let in, and it must have sent most of all that was sent.
func requestFlood(q *inquiry) {
	for _, f := range q.floods() {
		// Its requests may be heavy lists, or may have fought over one object.
		if f.spell.most(func(w wait) bool { return w.isFree() || q.claims[w.claim-1].culprit == "" }) {
			q.claimFlood(q.sender(f.spell[0]), f.spell, f.change, f.rose)
		}
	}

	// A client whose own requests stay quick can still take the others' seats.
	isHeld := q.waitingFor(spans.Etcd, spans.Webhook, webhooks, conversion, spans.Authorization, spans.Aggregated)
	held := q.waits.where(func(w wait) bool { return isHeld(w) && w.took() >= evidence.Slow }).cover(0)
	troubled := q.troubled()
	for _, spell := range q.free(spans.Queue).spells(spellGap) {
		during := spell.extent()
		if len(spell) >= crowd && held.share(during) < 0.5 && troubled.share(during) < 0.5 {
			if sender, change, found := q.riser(during); found {
				q.claimFlood(sender, spell, change, true)
			}
		}
	}
}

type flood struct {
	spell  waits // of one sender
	during interval
	change change
	rose   bool
}

// floods looks at claimed waits too, so it gives every rule the same answer.
func (q *inquiry) floods() []flood {
	if q.flooding != nil {
		return q.flooding
	}
	q.flooding = []flood{}
	isEtcd := q.waitingFor(spans.Etcd)
	etcdStalled := q.waits.where(func(w wait) bool { return isEtcd(w) && w.took() >= evidence.Slow }).cover(0)
	mayBeQueued := q.waitingFor(spans.Queue, spans.Unknown, spans.Webhook, webhooks, spans.Etcd)
	candidates := q.waits.where(func(w wait) bool { return w.is(isRequest) && w.isMain() && mayBeQueued(w) })
	for _, ofSender := range groupBy(candidates, senderOf) {
		var repeats cover
		var crowds []waits
		for _, spell := range ofSender.spells(spellGap) {
			if spell.count(isRefused) >= crowd || len(spell) >= crowd && spell.atOnce() >= crowd {
				crowds, repeats = append(crowds, spell), append(repeats, spell.extent())
			}
		}
		for _, spell := range crowds {
			during, far, counted, least := spell.extent(), len(calmTimes)-1, allRequests, busy
			isStalled := etcdStalled.share(during) >= 0.5 ||
				spell.where(func(w wait) bool { return !isRefused(w) }).median(wait.held) >= evidence.Slow
			if isStalled { // which makes its victims try again
				far, counted, least = 1, acceptedRequests, 2*busy
			}
			change, hasCalm := q.changeOf(q.sender(spell[0]), during, repeats, far, counted)
			isQueue := spell.most(q.waitingFor(spans.Queue)) || spell.count(isRefused) >= crowd
			isAlone := !isStalled && change.share >= 2.0/3 && isQueue
			if change.during >= least && (hasCalm && change.isRise() || !hasCalm && isAlone) {
				q.flooding = append(q.flooding, flood{spell, during, change, hasCalm})
			}
		}
	}
	return q.flooding
}

func isRefused(w wait) bool { return w.status == http.StatusTooManyRequests }

func (q *inquiry) claimFlood(sender load.Sender, spell waits, change change, rose bool) {
	isOwn := func(w wait) bool { return q.sender(w) == sender }
	q.add(claim{
		kind: RequestFlood, culprit: nameOf(sender), certainty: Likely, waits: q.overloaded(spell, isOwn), isWide: true,
		tell: func(c *claim) (summary, next Prose) {
			summary = say("%s flooded the server with %s a second, most of all that was sent.", who(c.culprit),
				rate(change.during))
			if rose {
				summary = say("%s flooded the server: its requests came at %s.", who(c.culprit), change)
			}
			if own := c.waits.where(isOwn); len(own) > 0 {
				operation := groupBy(own, func(w wait) uint16 { return w.operation })[0][0].operation
				summary += say(" Most were %s, with about %.0f waiting at once.",
					quote(q.operations.All[operation]), own.where(wait.isMain).atOnce())
			}
			return summary, "Find what changed in that client, and lower its rate or its workers. A FlowSchema " +
				"that gives it a priority level of its own protects the rest; " +
				"apiserver_flowcontrol_current_inqueue_requests shows the queue."
		},
	})
}

// mayBeFlood reports whether calls to a webhook are one client's, and may be slow
// only because that client sent so many. With no account of all traffic, calls
// that are barely over the threshold are just the tail of a crowd that is unseen.
func (q *inquiry) mayBeFlood(calls waits) bool {
	own := groupBy(calls, clientOf)[0]
	typical, peak := own.median(wait.took), mostAtOnce(own)
	switch {
	case 10*len(own) < 9*len(calls):
		return false
	case q.seesAllRequests(calls.extent()):
		return peak >= crowd && typical < evidence.Slow
	}
	return peak >= crowd && typical < 2*time.Second || typical < evidence.Slow*5/4 ||
		peak >= crowd/4 && typical < time.Second && own.extent().length() < spellGap
}

// mostAtOnce returns the most waits that were going on together. It counts no further than a crowd.
func mostAtOnce(ws waits) (most int) {
	var ends []int64
	for _, w := range ws {
		ends = slices.DeleteFunc(ends, func(end int64) bool { return end <= w.from })
		ends = append(ends, w.to)
		if most = max(most, len(ends)); most == crowd {
			break
		}
	}
	return most
}
