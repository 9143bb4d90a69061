package join

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// A caller is a request with no block, as a candidate for the database's calls.
//
// Nothing says when it waited for the database. But storage is the last stage
// before the response, so its last call ends when that begins. Each earlier call
// ends when the next begins, and the first may instead begin with the handler.
type caller struct {
	*evidence.Request
	target  kube.Target
	actions evidence.Action
	// handler is when the filters were over, first when admission was too, and
	// last when the response began.
	handler, first, last time.Duration
}

func callerOf(r *evidence.Request) caller {
	f := r.Figures
	c := caller{Request: r, target: targetOf(r), actions: evidence.Reads}
	if kube.MethodOf(handlerOf(r)) != "GET" {
		c.actions |= evidence.Puts | evidence.Deletes
	}
	c.handler = sinceEpoch(r.Start) + f.Authentication + f.Queue + f.Authorization
	c.first, c.last = c.handler+f.Mutating+f.Validating, sinceEpoch(r.End)-f.Response()-f.Decode
	return c
}

// mayHaveMade reports whether a call is about the request's object, and inside it.
func (c caller) mayHaveMade(call *entry) bool {
	return call.op.Action&c.actions != 0 && call.start >= c.handler-tolerance &&
		call.end <= sinceEpoch(c.End)+tolerance &&
		call.end-call.start <= c.End.Sub(c.Start)+noise && c.target.HoldsKey(call.op.StoreKey, c.Verb == "create")
}

// misfit is that of a call as the one that ended at the given time.
func (c caller) misfit(call *entry, end time.Duration) time.Duration {
	if !c.mayHaveMade(call) || (end-call.end).Abs() > tolerance {
		return never
	}
	return (end - call.end).Abs() + min((call.start-c.first).Abs(), (call.start-c.handler).Abs(), 2*link)
}

// addCallsByKey puts under a request with no block the calls that it made.
func (j *Joiner) addCallsByKey(e *entry, r *evidence.Request, root *spans.Span) {
	c := callerOf(r)
	if len(j.long) == 0 || c.target.Resource == "" {
		return
	}
	shelf, name := callsByObject, c.target.LastKeySegment()
	if c.Verb == "create" && c.target.Name == "" {
		shelf = putsByFolder
	}

	const maxCalls = 16
	var calls []*entry
	end := c.last
	for len(calls) < maxCalls {
		candidates := j.index.between(e, shelf, name, end-tolerance, end+tolerance)
		call := j.chooseCall(e, c, candidates, func(c caller, call *entry) time.Duration {
			if slices.Contains(calls, call) {
				return never
			} else if c.Request == r {
				return c.misfit(call, end)
			}
			return c.misfit(call, c.last)
		})
		if call == nil {
			break
		}
		calls, end = append(calls, call), call.start
	}
	// A read can come before admission, and a list before its decoding.
	if candidates := j.index.between(e, shelf, name, c.handler, end-tolerance); end-c.handler > 2*tolerance {
		call := j.chooseCall(e, c, candidates, func(c caller, call *entry) time.Duration {
			if lead := (call.start - c.handler).Abs(); lead <= link && c.mayHaveMade(call) &&
				!slices.Contains(calls, call) {
				return lead
			}
			return never
		})
		if call != nil {
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 && r.Figures.Etcd >= evidence.Slow {
		j.noteUnanswered(e, name, c.first, r.Figures.Etcd)
	} else if len(calls) > 0 {
		first, last := calls[len(calls)-1], calls[0]
		j.adoptCalls(e, root, calls, max(sinceEpoch(r.Start)-first.start, min(0, sinceEpoch(r.End)-last.end)))
	}
}

// A misfitFor measures a call against any request that may have made it.
type misfitFor func(caller, *entry) time.Duration

// chooseCall returns the call that fits the request best, if it fits no other
// request nearly as well.
func (j *Joiner) chooseCall(e *entry, c caller, candidates []*entry, misfit misfitFor) *entry {
	call, tied := choose(candidates, noise, func(call *entry) time.Duration { return misfit(c, call) })
	if call != nil {
		e.use(call)
		latest := min(call.end+Reach, j.horizon(e))
		rivals := j.index.between(e, accountsByObject, c.target.LastKeySegment(), call.end-tolerance, latest)
		for _, rival := range rivals[:min(len(rivals), crowd*crowd)] {
			if rival == e || rival.request.Log != c.Log {
				continue
			}
			if theirs := misfit(callerOf(rival.request), call); theirs < never {
				e.use(rival)
				rival.use(e)
				if verdict := against(misfit(c, call), theirs, noise); verdict != wins {
					if tied = verdict == ties; tied {
						j.index.remove(call) // or it would go to whichever request is left
						call.use(e)
					}
					call = nil
					break
				}
			}
		}
	}
	if tied {
		j.Counts.Ambiguous++
	}
	return call
}
