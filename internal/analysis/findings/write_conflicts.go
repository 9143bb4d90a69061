package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// writeConflicts finds the objects that writers fought over.
//
// An update that loses the race is refused with 409. A patch is tried again
// inside the server, which only a block shows. Without one, the sign is that
// writes to one object pile up and take very different times, while writes to
// others are quick. Behind a stalled etcd any busy object piles up, but then it
// is one among many.
func writeConflicts(q *inquiry) {
	const rivals = 3
	mayBeRetries, isRetries := q.freeFor(spans.Conflict, spans.Unknown), q.waitingFor(spans.Conflict)
	contested := q.waits.where(func(w wait) bool {
		return w.isFree() && q.objects.names[w.object] != "" && !w.is(failedOpen) && (mayBeRetries(w) || w.admitted > 0)
	})
	for _, ofObject := range groupBy(contested, func(w wait) uint32 { return w.object }) {
		for _, spell := range ofObject.spells(spellGap) {
			retried := spell.where(mayBeRetries)
			if len(retried) < 2*several || retried.atOnce() < rivals-1 {
				continue
			}
			isAlone := q.hasFewer(len(retried)/4, spell.cover(0), func(w wait) bool {
				return w.object != spell[0].object && w.is(isRequest) && !w.is(isGet|isList) &&
					w.served() > 2*leastPause
			})
			isCrowd := retried.atOnce() >= 2*rivals
			if isCrowd && !isAlone {
				change, known := q.changeOf(q.sender(retried[0]), spell.extent(), nil, 1, acceptedRequests)
				// A flood is on many objects.
				isCrowd = known && change.isRise() && q.hasFewer(len(spell), spell.cover(0), func(w wait) bool {
					return w.object != spell[0].object && senderOf(w) == senderOf(retried[0]) && w.isMain()
				})
			}

			certainty := Likely
			if retried.most(isRetries) && (isAlone || isCrowd) {
				certainty = Shown
			} else if !isCrowd || retried.longest() < 3*retried.median(wait.took)/2 {
				continue
			}
			q.add(claim{
				kind: WriteConflicts, culprit: q.objects.names[spell[0].object], certainty: certainty, waits: spell,
				tell: q.tellConflicts,
			})
		}
	}

	// Controllers lose a race now and then by design, and settle in a try or two.
	const storm, perSecond = 30, 2
	for _, ofObject := range q.told.of(conflict).split(bySubject) {
		for _, run := range ofObject.runs(spellGap) {
			n := run.split(bySource)[0].count() // each is in both of a server's logs
			if took := run.extent().length(); run[0].Subject != "" && n >= storm && took >= time.Second &&
				float64(n) >= perSecond*took.Seconds() {
				q.add(claim{
					kind: WriteConflicts, culprit: run[0].Subject, certainty: Shown, events: run, isProven: true,
					refusals: n, tell: q.tellConflicts,
				})
			}
		}
	}
}

func (q *inquiry) tellConflicts(c *claim) (summary, next Prose) {
	summary = say("Writers fought over %s.", quote(c.culprit))
	if len(c.waits) > 0 {
		var writers []string
		for _, group := range groupBy(c.waits, clientOf) {
			writers = append(writers, q.clients.All[group[0].client])
		}
		summary += say(" About %.0f writes from %s were at it at once, and trying again made each take %s.",
			c.waits.atOnce(), names(writers), typically(c.waits))
	}
	if c.refusals > 0 {
		summary += say(" %s lost the race, and got 409.", words.Count(c.refusals, "write"))
	}
	return summary, "Let one worker write that object, batch the changes, or spread them over several objects. " +
		"Every lost race costs another trip to etcd."
}
