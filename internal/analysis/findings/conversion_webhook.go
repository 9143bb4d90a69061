package findings

import (
	"strings"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// conversionWebhook finds the custom resources whose converter was late or failing.
//
// A block or an error names it. No audit figure measures it, but a get has no
// other stage that the figures leave out. So if the gets of one custom resource
// lose their time inside the handler, and nothing else's do, it is the converter.
func conversionWebhook(q *inquiry) {
	amid := q.troubled()
	for _, calls := range groupBy(q.free(conversion), resourceOf) {
		for _, spell := range calls.spells(spellGap) {
			// A converter may call the server too, and every watch calls the converter.
			if spell.count(with(isRequest)) == 0 && amid.meets(spell.extent()) {
				continue
			}
			q.add(claim{
				kind: ConversionWebhook, culprit: nameIn(&q.resources, spell[0].resource), certainty: Shown,
				waits: spell, tell: tellConversion,
			})
		}
	}
	q.claimFailedConversions()

	isUnknown, troubled := q.freeFor(spans.Unknown), q.troubledBy(ServerStarved)
	inHandler := func(w wait) bool { return isUnknown(w) && w.is(isMeasured) && !w.is(isQuick|isProxied) }
	custom := q.waits.where(func(w wait) bool { return inHandler(w) && w.is(isCustom) })
	for _, ofResource := range groupBy(custom, resourceOf) {
		for _, spell := range ofResource.spells(spellGap) {
			// A block with no step is not known to have skipped etcd.
			gets := spell.count(func(w wait) bool { return w.is(isGet) && w.is(hasFigures) })
			others := q.during(spell.cover(0), func(w wait) bool {
				return inHandler(w) && w.is(isGet) && !w.is(isCustom)
			})
			if gets > 4*len(others) && !troubled.meets(spell.extent()) {
				q.add(claim{
					kind: ConversionWebhook, culprit: nameIn(&q.resources, spell[0].resource), certainty: Likely,
					waits: spell, tell: tellConversion,
				})
			}
		}
	}
}

func (q *inquiry) claimFailedConversions() {
	isFailure := q.freeFor(spans.Unknown)
	for _, ofGroup := range q.freeEvents(evidence.ConversionFailed).split(convertedGroup) {
		for _, run := range ofGroup.runs(episodeGap) {
			group := convertedGroup(run[0])
			// The error names a kind, and only a request has its resource.
			requests := q.during(cover{run.extent().widened(slack, slack)}, func(w wait) bool {
				return groupOf(q.resources.All[w.resource]) == group
			})
			_, kind, _ := strings.Cut(run[0].Subject, "Kind=")
			culprit := kind + "." + group
			if len(requests) > 0 {
				culprit = q.resources.All[groupBy(requests, resourceOf)[0][0].resource]
			}
			q.add(claim{
				kind: ConversionWebhook, culprit: culprit, certainty: Shown, events: run, tell: tellConversion,
				waits: requests.where(isFailure), isProven: run.occasions() >= several,
			})
		}
	}
}

// convertedGroup reads a subject such as "example.com/v1, Kind=Thing".
func convertedGroup(b *events.Burst) string {
	group, _, _ := strings.Cut(b.Subject, "/")
	return group
}

func tellConversion(c *claim) (summary, next Prose) {
	next = "Check the pods of the Service in that CustomResourceDefinition's spec.conversion. Clients that ask for " +
		"the stored version need no conversion; apiserver_conversion_webhook_duration_seconds shows its trend."
	switch {
	case len(c.events) > 0:
		return say("The conversion webhook of %s failed %s.", quote(c.culprit), times(c.events.count())), next
	case c.certainty == Shown:
		return say("The conversion webhook of %s answered late: calls took %s.", quote(c.culprit), typically(c.waits)),
			next
	}
	return say("The conversion webhook of %s probably answered late: only its reads were slow, by %s, "+
		"in the one stage that no figure measures.", quote(c.culprit), typically(c.waits)), next
}
