package findings

import (
	"cmp"
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/spans"
)

// The stages that have nothing to do with each other. The first two need nothing but the server and its client.
var stages = [...][]spans.Cause{
	{spans.RequestBody}, {spans.Response, spans.CPU},
	{spans.Etcd, spans.Cache}, {spans.Webhook, webhooks, conversion},
	{spans.Authentication}, {spans.Authorization}, {spans.Aggregated},
}

const ownStages = 2

// stageOf returns a function that gives a wait's index in stages, or -1.
func (q *inquiry) stageOf() func(wait) int {
	byCause := make([]int, len(q.causes.All))
	for i, name := range q.causes.All {
		byCause[i] = slices.IndexFunc(stages[:], func(causes []spans.Cause) bool {
			return slices.Contains(causes, spans.Cause(name))
		})
	}
	return func(w wait) int { return byCause[w.cause] }
}

// manyStages finds the times at which four unrelated stages were slow at once.
//
// That is one fault, and not four. Webhooks, authenticators and aggregated servers
// all call the API server themselves, so they are echoes of whatever else was
// found. With nothing found, it is the server's own process if the stages that
// need nothing else were slow too: CPU throttling is too fine to show as pauses.
func manyStages(q *inquiry) {
	stageOf := q.stageOf()
	slow := q.waits.where(func(w wait) bool { return w.is(isRequest) && !w.is(isQuick) && stageOf(w) >= 0 })
	etcdSaid := q.logged.of(evidence.SlowRead, evidence.SlowApply, evidence.SlowSQL).cover(slack)
	for _, during := range crowdedTimes(slow, stageOf) {
		all := q.during(cover{during}, func(w wait) bool { return w.is(isRequest) })
		free := q.during(cover{during}, wait.isFree)
		if during.length() < slack || len(all) < many {
			continue
		}
		isOfRoot := func(w wait) bool { return !w.isFree() && q.claims[w.claim-1].spreads() }
		if i := slices.IndexFunc(all, isOfRoot); i >= 0 {
			q.addEchoes(q.claims[all[i].claim-1], free)
			continue
		}
		own := free.where(func(w wait) bool { return stageOf(w) >= 0 && stageOf(w) < ownStages })
		c := claim{kind: Unknown, certainty: Likely, waits: free, isWide: true, tell: tellManyStages}
		if etcdSaid.meets(during) {
			c.kind, c.tell = Etcd, q.tellEtcd
		} else if distinct(own, clientOf) >= 2 && !q.isSwamped(during, all) {
			c.kind = ServerStarved
		}
		q.add(c)
	}
}

// crowdedTimes returns when at least four stages had a wait.
func crowdedTimes(ws waits, stageOf func(wait) int) (crowded cover) {
	const least = 4
	var covers [len(stages)]cover
	for _, w := range ws {
		covers[stageOf(w)] = covers[stageOf(w)].extended(w.interval, 0)
	}
	type edge struct {
		at   int64
		step int
	}
	var edges []edge
	for _, i := range slices.Concat(covers[:]...) {
		edges = append(edges, edge{i.from, 1}, edge{i.to, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(b.step, a.step)) })
	open := 0
	for i, e := range edges {
		if open += e.step; open >= least {
			crowded = crowded.extended(interval{e.at, edges[i+1].at}, spellGap)
		}
	}
	return crowded
}

func tellManyStages(c *claim) (summary, next Prose) {
	summary = say("Requests were slow in four or more unrelated stages at once, by %s.", typically(c.waits))
	if c.kind == ServerStarved {
		return summary + " Even receiving and sending were, so the API server's own process was probably short of CPU.",
			checkHost
	}
	return summary + " These logs do not say what they had in common.",
		"Check the API server's CPU and network, and add the log of every etcd member."
}
