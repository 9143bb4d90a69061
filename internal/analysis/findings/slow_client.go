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
		return isTransfer(w) || isBareList && !troubled.meets(w.interval)
	})
	isBody := q.waitingFor(spans.RequestBody)
	for _, spell := range transfers.spells(0) {
		if distinct(spell, clientOf) >= several && spell.atOnce() >= several {
			continue
		}
		for _, own := range groupBy(spell, senderOf) {
			// A client with a crowd of requests is late with some, as the server is.
			if all := q.during(own.cover(0), func(w wait) bool { return w.client == own[0].client }); mostAtOnce(all) >= crowd &&
				all.count(wait.isFree) > 2*len(own) {
				continue
			}
			// Amid other trouble, it takes more than a response or two.
			if troubled.meets(own.extent()) && len(q.during(cover{own.extent().widened(episodeGap, episodeGap)}, func(w wait) bool {
				return w.cause == own[0].cause && w.client == own[0].client
			})) < several {
				continue
			}
			c := claim{kind: SlowClient, culprit: q.clientName(own[0]), certainty: Likely, waits: own}
			c.tell = func(c *claim) (summary, next Prose) {
				const harm = " Such a request keeps its seat, but the server was not at fault."
				if c.waits.most(isBody) {
					return say("%s sent its requests slowly: their bodies took %s.", who(c.culprit), typically(c.waits)) + harm,
						"Check that client's CPU and its network to the API server."
				}
				return say("%s read its responses slowly: sending took %s.", who(c.culprit), typically(c.waits)) + harm,
					"Check that client's CPU and its network to the API server. If its responses are large, " +
						"have it list in pages, with limit."
			}
			if own.most(with(isBulky)) {
				c.kind, c.tell = ExpensiveLists, q.tellBulkyLists
			}
			q.add(c)
		}
	}
}

func (q *inquiry) tellBulkyLists(c *claim) (summary, next Prose) {
	resource := q.resources.All[groupBy(c.waits, resourceOf)[0][0].resource]
	return say("%s listed so many %s at once that the response took %s.", who(c.culprit), quote(resource), typically(c.waits)),
		"Have that client watch through an informer, or list in pages with limit and a selector."
}
