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
				return summary, listLess + " Until then, a FlowSchema that gives it a small priority level of " +
					"its own protects the rest."
			},
		})
	}
}

const listLess = "Have that client watch through an informer, or list in pages with limit and a selector."

type heavyLists struct {
	lists  waits
	during interval
	change change
	rose   bool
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
		repeats := ofSender.cover(spellGap)
		for _, spell := range ofSender.spells(spellGap) {
			if heavy, is := q.weigh(spell, repeats); is {
				q.heavy = append(q.heavy, heavy)
			}
		}
	}
	return q.heavy
}

// severalAtOnce is for the average number of requests that were going on.
const severalAtOnce = float64(several)

func (q *inquiry) weigh(lists waits, repeats cover) (heavy heavyLists, isHeavy bool) {
	const costly = 100 * time.Millisecond
	if len(lists) < 2*several || lists.atOnce() < severalAtOnce || lists.median(wait.served) < costly {
		return heavy, false
	}
	// Lists of one custom resource that wait on its converter look the same.
	if lists.most(with(isCustom)) && lists.most(q.waitingFor(spans.Unknown)) {
		return heavy, false
	}
	during, sender := lists.extent(), q.sender(lists[0])
	heavy.lists, heavy.during = lists, during
	change, hasCalm := q.changeOf(sender, during, repeats, 2, unlimitedLists)
	if heavy.change = change; hasCalm && change.isRise() {
		usage, _ := q.load.Between(during.start(), during.end())
		own := usageOf(usage, sender)
		heavy.rose = 2*int(own.Lists) >= len(lists) && own.ListsHeld >= several*during.length()
	}

	isWork := q.waitingFor(spans.Response, spans.CPU)
	working := lists.where(func(w wait) bool {
		return isWork(w) || w.is(isBulky) || w.parts[1].ms > 0 && isWork(wait{w.record, &w.parts[1]})
	})
	if heavy.rose || len(working) >= 2*several && working.atOnce() >= severalAtOnce {
		return heavy, true
	}

	// Before the handler, a slow authenticator holds up one client's lists alike.
	typical := lists.median(wait.served)
	if hasCalm || typical < evidence.Slow || !lists.most(with(isMeasured|hasStorage)) {
		return heavy, false
	}
	alike := q.during(lists.cover(0), func(w wait) bool {
		return w.isMain() && w.is(isRequest) && !w.is(isList) && w.served() >= typical/3
	})
	return heavy, 2*len(alike) < len(lists)
}

func typicallyInAll(ws waits) Prose {
	whole := make(waits, len(ws))
	for i, w := range ws {
		whole[i] = wait{w.record, &part{ms: milliseconds(w.length())}}
	}
	return typically(whole)
}
