package stats

import (
	"cmp"
	"slices"

	"github.com/klog2otel/klog2otel/spans"
)

// A QuickFailureGroup is the requests of one operation that failed with one
// status, without being slow.
type QuickFailureGroup struct {
	Name   string `json:"name"`
	Status int    `json:"status"`
	Count  int    `json:"count"`
	// Client is named if it sent the great majority of them.
	Client string `json:"client"`
}

// quickFailures costs no memory for each, since they come in storms.
type quickFailures struct {
	count               int
	operations, clients Names
	byKey               map[quickKey]*quickCount
}

type quickKey struct {
	operation uint16
	status    int
}

// A quickCount finds its client by Boyer and Moore's majority vote.
type quickCount struct {
	count, lead int
	client      uint16
}

func (q *quickFailures) add(t *spans.Trace) {
	const lastStatus = 599
	key := quickKey{q.operations.Number(t.Root.Name), int(min(t.Root.Attribute(spans.KeyStatus).AsInt64(), lastStatus))}
	if q.byKey == nil {
		q.byKey = map[quickKey]*quickCount{}
	}
	if q.byKey[key] == nil {
		q.byKey[key] = &quickCount{}
	}
	c, client := q.byKey[key], q.clients.Number(ClientOf(t))
	if c.lead == 0 {
		c.client = client
	}
	if q.count, c.count = q.count+1, c.count+1; c.client == client {
		c.lead++
	} else {
		c.lead--
	}
}

func (q *quickFailures) groups() []QuickFailureGroup {
	groups := []QuickFailureGroup{}
	for key, c := range q.byKey {
		g := QuickFailureGroup{Name: q.operations.All[key.operation], Status: key.status, Count: c.count}
		if 2*c.lead > c.count { // its count is at least its lead
			g.Client = q.clients.All[c.client]
		}
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b QuickFailureGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Status, b.Status))
	})
	return groups
}
