package compare

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
)

// A Finding is one that only one side has.
type Finding struct {
	findings.Finding
	// Matters is false if it harmed too few requests, or if the other side is too
	// short to have shown the like.
	Matters bool `json:"matters"`
}

func (f Finding) matters() bool { return f.Matters }

// findingsBySide diagnoses each log whole, and then keeps what the filter asks about.
func (c *Collector) findingsBySide(zone *time.Location) (found [2][]findings.Finding) {
	var d *findings.Diagnosis
	for i := range c.sides {
		side, s := Side(i), &c.sides[i]
		chooser := cmp.Or(s.traffic.Filter, &filter.Filter{})
		if side == Before || c.split == nil {
			d = s.findings.Diagnose(zone)
			d.Narrow(chooser.MatchTime)
		}
		hit := map[int]bool{}
		for _, ref := range s.chosen {
			hit[d.FindingOf(ref)] = true
		}
		for k, f := range d.Findings {
			isOnSide := c.split == nil || c.sideOf(f.Start) == side || c.sideOf(f.End) == side
			if isOnSide && (hit[k] || chooser.IsOnlyOfTime()) {
				found[side] = append(found[side], f)
			}
		}
	}
	return found
}

// onlyIn returns those of one side's findings that the other side lacks, those that
// matter first.
func onlyIn(found, others []findings.Finding, own, other Extent) []Finding {
	only, minor := []Finding{}, []Finding{}
	for _, f := range found {
		if !slices.ContainsFunc(others, func(g findings.Finding) bool { return accountsFor(g, f) }) {
			// A finding can rest on events alone, where the log times none of its requests.
			matters := f.Requests == 0 || exposures(other, own).isTelling(f.Requests)
			if f.Kind == findings.Unknown && other.Requests > 0 { // it says no more than their number does
				matters = matters && exposures(other, own).rose(other.Requests, own.Requests)
			}
			if matters {
				only = append(only, Finding{f, true})
			} else {
				minor = append(minor, Finding{f, false})
			}
		}
	}
	return append(only, minor...)
}

// accountsFor reports whether f may be the same fault as g. With fewer logs, a fault
// gets a vaguer finding, so those are the same unless f did much more harm.
func accountsFor(g, f findings.Finding) bool {
	if g.Kind == f.Kind && g.Culprit == f.Culprit {
		return true
	}
	isVaguer := func(a, b findings.Finding) bool {
		// Only an audit log gives a client's user.
		lacksCulprit := a.Culprit == "" || strings.HasPrefix(b.Culprit, a.Culprit+" (")
		return a.Kind == findings.Unknown || a.Kind == b.Kind && lacksCulprit ||
			a.Kind == findings.Etcd && strings.HasPrefix(string(b.Kind), string(findings.Etcd))
	}
	return (isVaguer(f, g) || isVaguer(g, f)) && f.Requests <= rateFactor*g.Requests
}
