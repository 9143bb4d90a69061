package join

import (
	"slices"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// The API server passes a request's audit-id on to an aggregated API server,
// which logs the request too. The outer account is the API server's.

// proxyPair returns e and the other server's account of its request, or nil twice.
func (j *Joiner) proxyPair(e *entry) (outer, inner *entry) {
	r := e.request
	named := j.index.all(e, accountsByID, r.AuditID)
	if len(named) > crowd {
		return nil, nil
	}
	var twin *entry
	for _, other := range named {
		if other == e || other.request.Log != r.Log {
			continue
		}
		if twin != nil { // its client reuses the id
			return nil, nil
		}
		twin = other
	}
	if twin == nil || twin.process() == e.process() || twin.end > j.horizon(e) ||
		twin.request.Path != r.Path || twin.request.Verb != r.Verb {
		return nil, nil
	}
	if outer, inner = e, twin; inner.end-inner.start > outer.end-outer.start {
		outer, inner = inner, outer
	}
	// The two may run on different nodes, with different clocks.
	if inner.start < outer.start-tolerance || inner.end > outer.end+tolerance {
		return nil, nil
	}
	return outer, inner
}

// joinProxied looks for another server's accounts of the request that these are
// of. It returns the inner one, if any. If these are themselves the inner ones,
// they go to the outer, and are no request of their own.
func (j *Joiner) joinProxied(e *entry, accounts []*entry) (inner *evidence.Request, isInner bool) {
	for _, account := range accounts {
		switch outer, within := j.proxyPair(account); outer {
		case nil:
		case account:
			j.take(e, within)
			account.inner = within.request
		default:
			j.take(outer, e)
			outer.inner = merged(accounts)
			return nil, true
		}
	}
	if i := slices.IndexFunc(accounts, func(account *entry) bool { return account.inner != nil }); i >= 0 {
		return accounts[i].inner, false
	}
	return nil, false
}

// addProxiedCall gives a root its call to the server whose account is inner. That
// server's figures go on the call, and not into causes: its etcd may be another.
func addProxiedCall(root *spans.Span, r, inner *evidence.Request) {
	length, start := inner.End.Sub(inner.Start), inner.Start
	if start.Before(root.Start) {
		start = root.Start
	} else if inner.End.After(root.End) {
		start = root.End.Add(-length)
	}
	addStage(root, stage{proxiedStage, spans.Aggregated, length}, start, r)
	call := root.Children[len(root.Children)-1]
	kube.Set(call, spans.KeyStartIsEstimate.Bool(!start.Equal(inner.Start)))
	kube.Set(call, spans.KeyJoinedBy.String(kube.JoinedByAuditID))
	for _, detail := range inner.Details {
		kube.Set(call, detail)
	}
}
