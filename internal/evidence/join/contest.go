package join

import (
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/kube"
)

// A contest decides which of a request's fits are beyond doubt.
type contest struct {
	fits    []fit
	rivals  [][]fit // of the other requests that may take one of its parts
	crowded bool
}

func (l *lane) newContest(request *entry) contest {
	c := contest{fits: l.fits(request)}
	if c.crowded = len(c.fits) > 2*crowd; c.crowded || len(c.fits) == 0 {
		return c
	}
	for _, rival := range l.fresh {
		if !rival.isParent() || !slices.ContainsFunc(c.fits, func(f fit) bool { return rival.mayTake(f.part) }) {
			continue
		}
		if c.crowded = len(c.rivals) == crowd; c.crowded {
			break
		}
		request.use(rival)
		c.rivals = append(c.rivals, l.fits(rival))
	}
	return c
}

// judge compares a fit with the other parts that may be this same call of the
// request, and with the other requests that the part may belong to.
func (c *contest) judge(f fit) verdict {
	if c.crowded && f.by == kube.JoinedByTime {
		return ties
	}
	result := wins
	for _, twin := range c.fits {
		// A twin is no threat if a request that cannot have f needs it as much.
		if f.isTwinOf(twin) && !slices.ContainsFunc(c.rivals, func(theirs []fit) bool {
			return misfitOf(theirs, f.part) == never && misfitOf(theirs, twin.part) <= twin.misfit+noise
		}) {
			result = max(result, against(f.misfit, twin.misfit, noise))
		}
	}
	for _, theirs := range c.rivals {
		// Nor is a rival that is as well served by a twin which this request cannot have.
		misfit := misfitOf(theirs, f.part)
		if misfit != never && !slices.ContainsFunc(theirs, func(twin fit) bool {
			return f.isTwinOf(twin) && misfitOf(c.fits, twin.part) == never && twin.misfit <= misfit+noise
		}) {
			result = max(result, against(f.misfit, misfit, noise))
		}
	}
	return result
}

// isTwinOf reports whether two parts are the same call at the same time, which
// one request does not make.
func (f fit) isTwinOf(other fit) bool {
	a, b := f.part, other.part
	return f.by == kube.JoinedByTime && a != b && a.block.root.Name == b.block.root.Name &&
		min(a.end, b.end)-max(a.start, b.start) > nearly
}

func misfitOf(fits []fit, part *entry) time.Duration {
	for _, f := range fits {
		if f.part == part {
			return f.misfit
		}
	}
	return never
}
