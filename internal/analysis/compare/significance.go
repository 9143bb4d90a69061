package compare

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Alpha is the chance that a comparison of like with like calls any row significant.
const Alpha = 0.05

// leastSample is the fewest requests on each side with which a test of ranks can
// reach Alpha.
const leastSample = 4

// A Verdict on a Change.
type Verdict string

// The verdicts. The first four are significant.
const (
	Slower    Verdict = "slower"
	Faster    Verdict = "faster"
	MoreOften Verdict = "more often"
	LessOften Verdict = "less often"
	NoChange  Verdict = "no change"
	TooFew    Verdict = "too few"
)

// IsWorse reports whether the verdict is a regression.
func (v Verdict) IsWorse() bool { return v == Slower || v == MoreOften }

func (v Verdict) weight() int {
	switch v {
	case TooFew:
		return 0
	case NoChange:
		return 1
	default:
		return 2
	}
}

// testLengths is the Mann-Whitney U test, as in benchstat. Like testCounts, it
// leaves in Verdict what the change is if it proves significant.
func (c *Change) testLengths(row *[2]sample, requests [2]int) {
	if c.tested = c.BeforeCount+c.AfterCount >= leastSample; !c.tested {
		return
	}
	lower, higher := row[Before].padded(requests[Before]), row[After].padded(requests[After])
	c.Verdict, c.P = Slower, 1
	evidence := c.AfterCount
	// With ties, benchmath's exact p is right only if the lower sample is first.
	if outranks(lower, higher) {
		lower, higher, c.Verdict, evidence = higher, lower, Faster, c.BeforeCount
	}
	// Its approximate p is far too small for a few lengths among many zeros.
	if evidence >= leastSample {
		thresholds := &benchmath.DefaultThresholds
		a, b := benchmath.NewSample(lower, thresholds), benchmath.NewSample(higher, thresholds)
		c.P = benchmath.AssumeNothing.Compare(a, b).P
	}
}

// outranks reports whether a value of a is more often above one of b than below
// it. Both are sorted.
func outranks(a, b []float64) bool {
	lead, below, upTo := 0, 0, 0
	for _, value := range a {
		for below < len(b) && b[below] < value {
			below++
		}
		for upTo < len(b) && b[upTo] <= value {
			upTo++
		}
		lead += below - (len(b) - upTo)
	}
	return lead > 0
}

// testCounts is for an operation that was hardly ever slow on one side, so that
// there are no lengths to compare. It is a binomial test of how the requests
// fell. A log does not say how much traffic there was, so the sparse side's fair
// share is the smaller of its shares of the time and of the other slow requests.
func (c *Change) testCounts(requests [2]int, extents [2]Extent) {
	sparse, full, few, many := Before, After, c.BeforeCount, c.AfterCount
	if c.Verdict = MoreOften; requests[After] < requests[Before] {
		sparse, full, few, many, c.Verdict = After, Before, many, few, LessOften
	}
	if c.tested = requests[full] >= leastSample && many >= leastSample; !c.tested {
		return
	}
	others := func(side Side) float64 { return float64(extents[side].Requests-requests[side]) + 1 }
	share := others(sparse) / (others(sparse) + others(full))
	if extents[sparse].timed() {
		share = min(share, extents[sparse].minutes()/(extents[sparse].minutes()+extents[full].minutes()))
	}
	n, ways, tail := float64(few+many), 1.0, 0.0
	for k := 0.0; k <= float64(few); k++ {
		tail += ways * math.Pow(share, k) * math.Pow(1-share, n-k)
		ways *= (n - k) / (k + 1)
	}
	c.P = 2 * tail
}

// frequency says whether slow requests became more or less common. It uses fixed
// thresholds: they come in bursts, so a statistical test would flag a single stall.
func frequency(before, after Extent) Verdict {
	const least, factor = 30, 2
	outnumbers := func(a, b Extent) bool {
		return a.Requests >= max(least, factor*b.Requests) &&
			(!b.timed() || float64(a.Requests)/a.minutes() >= factor*float64(b.Requests)/b.minutes())
	}
	switch {
	case outnumbers(after, before):
		return MoreOften
	case outnumbers(before, after):
		return LessOften
	}
	return NoChange
}

// judge allows for the number of rows tested by Holm's method, and returns that number.
func judge(changes []Change) int {
	var tested []*Change
	for i := range changes {
		if c := &changes[i]; c.tested {
			tested = append(tested, c)
		} else {
			c.Verdict = TooFew
		}
	}
	slices.SortFunc(tested, func(a, b *Change) int { return cmp.Compare(a.P, b.P) })
	least := math.SmallestNonzeroFloat64 // a p of 0 would read as no test
	for i, c := range tested {
		c.P = min(max(c.P*float64(len(tested)-i), least), 1)
		if least, c.Significant = c.P, c.P <= Alpha; !c.Significant {
			c.Verdict = NoChange
		}
	}
	return len(tested)
}
