package findings

import (
	"net/http"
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
	isStall := q.waitingFor(spans.Etcd, spans.Webhook, webhooks, conversion, spans.Authorization)
	stalled := q.waits.where(func(w wait) bool { return isStall(w) && w.took() >= evidence.Slow }).cover(0)
	isQueued, troubled := q.waitingFor(spans.Queue), q.troubled()

	mayBeQueued := q.freeFor(spans.Queue, spans.Unknown, spans.Webhook, webhooks, spans.Etcd)
	candidates := q.waits.where(func(w wait) bool { return w.is(isRequest) && w.isMain() && mayBeQueued(w) })
	for _, ofSender := range groupBy(candidates, senderOf) {
		for _, spell := range ofSender.spells(spellGap) {
			refused := spell.count(func(w wait) bool { return w.status == http.StatusTooManyRequests })
			if len(spell) < crowd || refused < crowd && spell.atOnce() < crowd {
				continue
			}
			during, far, counted := spell.extent(), len(calmTimes)-1, allRequests
			isStalled := stalled.share(during) >= 0.5 || troubled.share(during) >= 0.5
			if isStalled {
				far, counted = 1, acceptedRequests
			}
			change, known := q.changeOf(q.sender(spell[0]), during, far, counted)
			if known && change.isRise() || !known && !isStalled && change.share >= 2.0/3 && spell.most(isQueued) {
				q.claimFlood(q.sender(spell[0]), spell, change, known)
			}
		}
	}

	// A client whose own requests stay quick can still take the others' seats.
	for _, spell := range q.free(spans.Queue).spells(spellGap) {
		during := spell.extent()
		if len(spell) >= crowd && stalled.share(during) < 0.5 && troubled.share(during) < 0.5 {
			if sender, change, found := q.riser(during); found {
				q.claimFlood(sender, spell, change, true)
			}
		}
	}
}

func (q *inquiry) claimFlood(sender load.Sender, spell waits, change change, rose bool) {
	isOwn := func(w wait) bool { return q.sender(w) == sender }
	q.add(claim{
		kind: RequestFlood, culprit: nameOf(sender), certainty: Likely, waits: q.overloaded(spell, isOwn), isWide: true,
		tell: func(c *claim) (summary, next Prose) {
			summary = say("%s flooded the server with %s a second, most of all that was sent.", who(c.culprit), rate(change.during))
			if rose {
				summary = say("%s flooded the server: its requests came at %s.", who(c.culprit), change)
			}
			if own := c.waits.where(isOwn); len(own) > 0 {
				operation := groupBy(own, func(w wait) uint16 { return w.operation })[0][0].operation
				summary += say(" Most were %s, with about %.0f waiting at once.",
					quote(q.operations.All[operation]), own.where(wait.isMain).atOnce())
			}
			return summary, "Find what changed in that client, and lower its rate or its workers. A FlowSchema that gives " +
				"it a priority level of its own protects the rest; apiserver_flowcontrol_current_inqueue_requests shows the queue."
		},
	})
}

// mayBeFlood reports whether waits are one client's crowd, in logs that cannot
// say if it is more than usual. Then the crowd may be what made them slow.
func (q *inquiry) mayBeFlood(ws waits) bool {
	own := groupBy(ws, clientOf)[0]
	return 10*len(own) >= 9*len(ws) && own.atOnce() >= crowd/2 && own.median(wait.took) < 2*time.Second &&
		!q.seesAllRequests(ws.extent()) && mostAtOnce(own) >= crowd
}

// mostAtOnce returns the most waits that were going on when one began.
func mostAtOnce(ws waits) (most int) {
	var ends []int64
	for _, w := range ws {
		kept := ends[:0]
		for _, end := range ends {
			if end > w.from {
				kept = append(kept, end)
			}
		}
		if ends = append(kept, w.to); len(ends) >= crowd {
			return len(ends)
		}
		most = max(most, len(ends))
	}
	return most
}
