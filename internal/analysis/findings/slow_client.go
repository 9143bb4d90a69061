package findings

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

// SlowClient is a client that sent its requests or read its responses slowly.
const SlowClient Kind = "slow-client"

var slowClient = rule{
	kind: SlowClient, describe: describeSlowClient,
	find: func(w *window) []candidate {
		return slices.DeleteFunc(slices.Clone(w.transfers), func(c candidate) bool {
			return c.waits.mostly(hasLargeResponse)
		})
	},
	doc: Doc{
		Means: "One client sent its requests or read its responses slowly. The server was healthy.",
		ToldBy: "That client's requests spend their time receiving the body or sending the response, and other " +
			"clients' do not. A very large response can look the same.",
		Confirm: "Check the client's CPU, and its network to the API server.",
		Cure:    "Fix whichever is slow. If its responses are large, have it list in pages, with `limit`.",
	},
}

// transferGap is the longest pause in a run of one client's slow transfers, which may come one at a time.
const transferGap = 3 * runGap

// findSlowTransfers returns each client's runs of requests whose time went in the body or the response.
// When several clients are slow in that way together, it is the server or its network, and they are left out.
func (w *window) findSlowTransfers() (found []candidate) {
	// Some releases print no step for a list's response, but they would print slow storage.
	isListWithNoStep := func(x *wait) bool {
		return x.is(spans.Unknown) && x.isList() && x.HasBlock && x.FiltersTimed && !x.isCustom() && !x.usedStorage()
	}
	transfers := w.waits.where(func(x *wait) bool {
		return x.isRequest() && (x.is(spans.Response, spans.RequestBody) || isListWithNoStep(x))
	})
	var alone waits
	for _, together := range runsOf(transfers, 0) {
		if together.clients() < unrelatedClients || together.atOnce() < unrelatedClients {
			alone = append(alone, together...)
		}
	}
	for _, ofSender := range groupBy(alone, (*wait).sender) {
		for _, own := range runsOf(ofSender, transferGap) {
			// Amid a crowd of its own requests, or in other trouble, any client is late with a few.
			rest := w.during(own.times()...).where(func(x *wait) bool { return x.Client == own[0].Client })
			isAmidCrowd := rest.reachAtOnce(crowd) && len(rest) > 2*len(own)
			if name := own[0].sender().name(); name != "" && !isAmidCrowd {
				found = append(found, candidate{
					culprit: name, certainty: Likely, waits: own,
					mayBeSymptom: len(own) < fewestWaits || own.mostly(isListWithNoStep),
				})
			}
		}
	}
	return found
}

func describeSlowClient(s story) (summary, next words.Text) {
	const check = "Check that client's CPU and its network to the API server."
	if s.waits.mostly(waitingFor(spans.RequestBody)) {
		return words.Textf("%s sent its requests slowly: their bodies took %s.", who(s.culprit), s.typically(s.waits)),
			check
	}
	return words.Textf("%s read its responses slowly: sending them took %s.", who(s.culprit), s.typically(s.waits)),
		check + " If its responses are large, have it list in pages, with limit."
}
