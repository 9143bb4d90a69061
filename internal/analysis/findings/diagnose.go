package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/spans"
)

// A Diagnosis is of the whole log, whatever a filter chose.
type Diagnosis struct {
	// Findings has the most harmful first. It is empty for a healthy log.
	Findings []Finding `json:"findings"`

	Events *events.Log    `json:"-"`
	Load   *load.Timeline `json:"-"`
	// Limit says what the findings leave out for want of memory, if anything.
	Limit string `json:"-"`

	// harmed is in order of Ref, and places has the index in Findings for each place in it.
	harmed []harmed
	places []int
	bursts []events.Burst
	zone   *time.Location
}

type harmed struct {
	Ref
	place  int32
	isMain bool // the trace falls under that finding, and was not only hit by it
}

// A Ref names a trace to a [Diagnosis], and keeps no part of it.
type Ref struct {
	end  int64
	line int32
}

// RefOf returns the reference to a trace that has not been shifted.
func RefOf(t *spans.Trace) Ref { return Ref{t.Root.End.UnixMicro(), int32(t.Line)} }

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.end, other.end), cmp.Compare(r.line, other.line))
}

// FindingOf returns the index in Findings of the one that a trace fell under, or -1.
func (d *Diagnosis) FindingOf(ref Ref) int {
	for _, h := range d.harmsTo(ref) {
		if h.isMain {
			return d.places[h.place]
		}
	}
	return -1
}

// FindingsOf returns the indexes in Findings of all that hit a trace. A request
// can wait for a webhook and then for etcd, and counts in both findings.
func (d *Diagnosis) FindingsOf(ref Ref) []int {
	indexes := []int{}
	for _, h := range d.harmsTo(ref) {
		if i := d.places[h.place]; i >= 0 && !slices.Contains(indexes, i) {
			indexes = append(indexes, i)
		}
	}
	slices.Sort(indexes)
	return indexes
}

func (d *Diagnosis) harmsTo(ref Ref) []harmed {
	first, _ := slices.BinarySearchFunc(d.harmed, ref, func(h harmed, ref Ref) int { return h.compare(ref) })
	end := first
	for end < len(d.harmed) && d.harmed[end].Ref == ref {
		end++
	}
	return d.harmed[first:end]
}

// Summarise sums up a collector's traces, with the events and what is known of all traffic.
func (d *Diagnosis) Summarise(c *stats.Collector) *stats.Summary {
	s := c.Summary(d.bursts, d.zone)
	s.SeesAllRequests = !d.Load.IsEmpty()
	return s
}

// Narrow drops the findings and the events that lie wholly outside the chosen
// times. It tries every second of a period, or fewer in a very long one.
func (d *Diagnosis) Narrow(isChosen func(time.Time) bool) {
	d.bursts = slices.DeleteFunc(d.bursts, func(b events.Burst) bool { return !isChosen(b.Start) && !isChosen(b.End) })
	touches := func(p Period) bool {
		step := max(time.Second, p.End.Sub(p.Start)/100_000)
		for at := p.Start; at.Before(p.End); at = at.Add(step) {
			if isChosen(at) {
				return true
			}
		}
		return isChosen(p.End)
	}
	kept := []Finding{}
	for place, i := range d.places {
		if d.places[place] = -1; i >= 0 && slices.ContainsFunc(d.Findings[i].Periods, touches) {
			d.places[place], kept = len(kept), append(kept, d.Findings[i])
		}
	}
	d.Findings = kept
}

// MarkCut says so in each finding that runs on into times whose requests were not kept.
func (d *Diagnosis) MarkCut(wasKept func(time.Time) bool) {
	for i := range d.Findings {
		if f := &d.Findings[i]; !wasKept(f.Start.Add(-episodeGap)) || !wasKept(f.End.Add(episodeGap)) {
			f.Prose.Summary = sentences(f.Prose.Summary,
				"It may have lasted longer: requests far outside --since and --until are not counted.")
			f.Summary = f.Prose.Summary.Plain()
		}
	}
}

// Diagnose applies the rules to what has been added, and gives times in zone. It
// lets go of the records, so call it once.
func (c *Collector) Diagnose(zone *time.Location) *Diagnosis {
	q := newInquiry(c, zone)
	for _, rule := range rules {
		rule(q)
	}
	d := &Diagnosis{Findings: []Finding{}, Events: &c.events, Load: &c.load, bursts: q.all, zone: zone}
	if c.omitted > 0 {
		d.Limit = fmt.Sprintf("Findings rest on the first %d slow or failed requests, and leave out %d more. "+
			"Give fewer logs, or choose a time with --since and --until.", c.chosen+c.unchosen, c.omitted)
	}
	verdicts := q.verdicts()
	effects := q.shareEffects(verdicts)
	for place, c := range verdicts {
		d.Findings, d.places = append(d.Findings, q.findingOf(c, effects[place])), append(d.places, place)
	}
	d.harmed = make([]harmed, 0, len(q.waits)-q.waits.count(wait.isFree))
	for _, w := range q.waits {
		// A request falls under the finding of its main wait, if that has one.
		if w.claim > 0 {
			isMain := w.isMain() || w.parts[0].claim == 0
			d.harmed = append(d.harmed, harmed{Ref{w.to, w.line}, w.claim - 1, isMain})
		}
	}
	slices.SortFunc(d.harmed, func(a, b harmed) int { return a.compare(b.Ref) })
	c.records = records{}
	return d
}

// verdicts merges the claims of one fault, drops the episodes that are no more
// than any cluster has, and numbers the rest anew, the most harmful first.
func (q *inquiry) verdicts() (verdicts []*claim) {
	var faults [][]*claim // the episodes of each
	var named []interval
	for _, alike := range q.claimsByFault() {
		episodes := slices.DeleteFunc(episodesOf(alike), func(episode *claim) bool { return !q.matters(episode) })
		for _, episode := range episodes {
			if episode.isWide && !episode.kind.isVague() {
				named = append(named, episode.times().extent())
			}
		}
		faults = append(faults, episodes)
	}
	others := coverOf(named, 0)
	for _, episodes := range faults {
		// Nothing says that two vague episodes are one fault, if another came between.
		first := 0
		for i, episode := range episodes {
			if i+1 == len(episodes) || episode.kind.isVague() && others.meets(pauseBetween(episode, episodes[i+1])) {
				verdicts, first = append(verdicts, merged(episodes[first:i+1])), i+1
			}
		}
	}
	harms := map[*claim]float64{}
	for _, c := range verdicts {
		harms[c] = c.harm()
	}
	slices.SortStableFunc(verdicts, func(a, b *claim) int { return cmp.Compare(harms[b], harms[a]) })
	for _, w := range q.waits {
		w.claim = 0
	}
	for i, c := range verdicts {
		c.number = int32(i + 1)
		for w := range c.all {
			w.claim = c.number
		}
	}
	return verdicts
}

func pauseBetween(earlier, later *claim) interval {
	return interval{earlier.times().extent().to, later.times().extent().from}.widened(-slack, -slack)
}

func (q *inquiry) claimsByFault() (groups [][]*claim) {
	type fault struct {
		kind            Kind
		culprit, victim string
	}
	index := map[fault]int{}
	for _, c := range q.claims {
		i, known := index[fault{c.kind, c.culprit, c.victim}]
		if !known {
			i, groups = len(groups), append(groups, nil)
			index[fault{c.kind, c.culprit, c.victim}] = i
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// episodesOf merges the claims that follow each other within episodeGap.
func episodesOf(claims []*claim) (episodes []*claim) {
	extents := map[*claim]interval{}
	for _, c := range claims {
		extents[c] = c.times().extent()
	}
	slices.SortStableFunc(claims, func(a, b *claim) int { return cmp.Compare(extents[a].from, extents[b].from) })
	for len(claims) > 0 {
		n, extent := 1, extents[claims[0]]
		for ; n < len(claims) && extent.widened(0, episodeGap).meets(extents[claims[n]]); n++ {
			extent = extent.hull(extents[claims[n]])
		}
		episodes, claims = append(episodes, merged(claims[:n])), claims[n:]
	}
	return episodes
}

// merged takes its wording from the most harmful of the claims, and is as certain as the most certain.
func merged(claims []*claim) *claim {
	if len(claims) == 1 {
		return claims[0]
	}
	var sum claim
	worst := -1.0
	for _, c := range claims {
		if harm := c.harm(); harm > worst {
			worst, sum.kind, sum.culprit, sum.tell = harm, c.kind, c.culprit, c.tell
		}
		if sum.certainty != Shown {
			sum.certainty = c.certainty
		}
		sum.waits, sum.echoes = append(sum.waits, c.waits...), append(sum.echoes, c.echoes...)
		sum.events = append(sum.events, c.events...)
		sum.failures, sum.refusals = sum.failures+c.failures, sum.refusals+c.refusals
		sum.isWide, sum.isProven = sum.isWide || c.isWide, sum.isProven || c.isProven
	}
	slices.SortFunc(sum.waits, byArrival)
	slices.SortFunc(sum.echoes, byArrival)
	sum.events = sum.events.and(nil)
	return &sum
}

// all yields the claim's waits, and then its echoes.
func (c *claim) all(yield func(wait) bool) {
	for _, ws := range [...]waits{c.waits, c.echoes} {
		for _, w := range ws {
			if !yield(w) {
				return
			}
		}
	}
}
