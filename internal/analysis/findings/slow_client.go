package findings

import "github.com/klog2otel/klog2otel/spans"

// slowClient finds the clients that sent or read slowly.
//
// Their time is in the request's body or the response, and is theirs alone: when
// several clients are slow in that way together, it is the server or its network.
// A response that was slow to make, and not to send, is an expensive list. Some
// releases print no step for a list's response, but they would print slow storage.
func slowClient(q *inquiry) {
	isTransfer, isUnknown := q.freeFor(spans.Response, spans.RequestBody), q.freeFor(spans.Unknown)
	troubled := q.troubled()
	transfers := q.waits.where(func(w wait) bool {
		isBareList := isUnknown(w) && w.is(isList) && w.is(hasBlock) && w.is(isMeasured) && !w.is(isCustom|hasStorage)
		return w.is(isRequest) && (isTransfer(w) || isBareList && !troubled.meets(w.interval))
	})
	var apart waits
	for _, spell := range transfers.spells(0) {
		if distinct(spell, clientOf) < several || spell.atOnce() < severalAtOnce {
			apart = append(apart, spell...)
		}
	}
	for _, ofSender := range groupBy(apart, senderOf) {
		for _, own := range ofSender.spells(episodeGap) {
			c := claim{
				kind: SlowClient, culprit: q.clientName(own[0]), certainty: Likely, waits: own, tell: q.tellSlowClient,
			}
			if own.most(with(isBulky)) {
				c.kind, c.tell = ExpensiveLists, q.tellBulkyLists
			}
			// Amid other trouble, or a crowd of its own, any client is late with a few.
			rest := q.during(own.cover(0), func(w wait) bool { return w.isFree() && w.client == own[0].client })
			isAmid := len(own) < several && own.most(func(w wait) bool {
				return troubled.share(w.interval) > 0.5
			})
			if c.culprit != "" && !isAmid && (mostAtOnce(rest) < crowd || len(rest) <= 2*len(own)) {
				q.add(c)
			}
		}
	}
}

func (q *inquiry) tellSlowClient(c *claim) (summary, next Prose) {
	const check = "Check that client's CPU and its network to the API server."
	if c.waits.most(q.waitingFor(spans.RequestBody)) {
		return say("%s sent its requests slowly: their bodies took %s.", who(c.culprit), typically(c.waits)), check
	}
	return say("%s read its responses slowly: sending them took %s.", who(c.culprit), typically(c.waits)),
		check + " If its responses are large, have it list in pages, with limit."
}

func (q *inquiry) tellBulkyLists(c *claim) (summary, next Prose) {
	resource := q.resources.All[groupBy(c.waits, resourceOf)[0][0].resource]
	return say("%s listed so many %s at once that the response took %s.",
		who(c.culprit), quote(resource), typically(c.waits)), listLess
}
