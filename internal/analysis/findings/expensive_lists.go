package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// expensiveLists finds the clients whose lists weighed on the server.
//
// Their lists are many at once, and slow in their own work, not in the queue.
// Behind a stalled etcd anyone's lists pile up too. So the client must have sent
// far more lists with no limit than it usually does or, where that is not known,
// its lists must have taken far longer than all else. One list at a time, however
// slow to send, is a slow client's.
func expensiveLists(q *inquiry) {
	for _, heavy := range q.heavyLists() {
		own := heavy.lists.where(wait.isFree)
		if len(own) == 0 {
			continue
		}
		resource := q.resources.All[groupBy(own, resourceOf)[0][0].resource]
		q.add(claim{
			kind: ExpensiveLists, culprit: q.clientName(own[0]), certainty: Likely, isWide: true,
			waits: q.overloaded(own, func(w wait) bool { return senderOf(w) == senderOf(own[0]) && w.is(isList) }),
			tell: func(c *claim) (summary, next Prose) {
				summary = say("%s weighed on the server with lists of %s: about %.0f at once, each taking %s.",
					who(c.culprit), quote(resource), own.atOnce(), typicallyInAll(own))
				if heavy.rose {
					summary += say(" Those with no limit came at %s.", heavy.change)
				}
				return summary, "Have that client watch through an informer, or list in pages with limit and a selector. " +
					"Until then, a FlowSchema that gives it a small priority level of its own protects the rest."
			},
		})
	}
}

type heavyLists struct {
	lists  waits
	change change
	rose   bool
}

func (q *inquiry) hasHeavyLists(during interval) bool {
	for _, heavy := range q.heavyLists() {
		if heavy.lists.extent().meets(during) {
			return true
		}
	}
	return false
}

// heavyLists looks at claimed waits too, so it gives every rule the same answer.
func (q *inquiry) heavyLists() []heavyLists {
	if q.heavy != nil {
		return q.heavy
	}
	q.heavy = []heavyLists{}
	isElsewhere := q.waitingFor(conversion, spans.Aggregated, spans.Authentication, spans.Authorization)
	lists := q.waits.where(func(w wait) bool {
		return w.is(isList) && w.isMain() && !w.is(isProxied|isQuick) && !isElsewhere(w)
	})
	for _, ofSender := range groupBy(lists, senderOf) {
		for _, spell := range ofSender.spells(spellGap) {
			if heavy, is := q.weigh(spell); is {
				q.heavy = append(q.heavy, heavy)
			}
		}
	}
	return q.heavy
}

func (q *inquiry) weigh(lists waits) (heavy heavyLists, isHeavy bool) {
	const crowd, costly = 3, 100 * time.Millisecond
	if len(lists) < 2*several || lists.atOnce() < crowd || lists.median(wait.served) < costly {
		return heavy, false
	}
	// Lists of one custom resource that wait on its converter look the same.
	if lists.most(with(isCustom)) && lists.most(q.waitingFor(spans.Unknown)) {
		return heavy, false
	}
	heavy.lists = lists
	others := q.during(lists.cover(0), func(w wait) bool {
		return w.is(isRequest) && w.isMain() && !w.is(isQuick) && !(w.is(isList) && w.client == lists[0].client)
	})
	isOwnWork := lists.most(q.waitingFor(spans.Response, spans.CPU)) || lists.most(with(isBulky))
	standsOut := lists.median(wait.served) >= max(evidence.Slow, 3*others.median(wait.served))

	var known bool
	if heavy.change, known = q.changeOf(q.sender(lists[0]), lists.extent(), 2, unlimitedLists); known {
		heavy.rose = heavy.change.during > 0 && heavy.change.isRise()
	}
	// Before the handler, a slow authenticator holds up one client's lists alike.
	return heavy, heavy.rose || isOwnWork || standsOut && !lists.most(func(w wait) bool {
		return !w.is(isMeasured) && q.causeOf(w) == spans.Unknown
	})
}

func typicallyInAll(ws waits) Prose {
	whole := make(waits, len(ws))
	for i, w := range ws {
		whole[i] = wait{w.record, &part{ms: milliseconds(w.length())}}
	}
	return typically(whole)
}
