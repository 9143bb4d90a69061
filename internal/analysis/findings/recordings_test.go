package findings_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/pipeline/batch"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// read shows a collector the logs at some paths.
func read(t testing.TB, c *findings.Collector, paths ...string) {
	t.Helper()
	r := batch.Open(batch.Inputs{Paths: paths})
	defer r.Close()
	r.NoIDs, r.Observer = true, engine.Observer{Event: c.AddEvent, Traffic: c.AddTraffic}
	for trace := range r.Traces(t.Context()) {
		c.AddTrace(trace, true)
	}
	if len(r.Problems) > 0 {
		t.Fatal(r.Problems)
	}
}

func diagnose(t testing.TB, paths ...string) []findings.Finding {
	t.Helper()
	var c findings.Collector
	read(t, &c, paths...)
	return c.Diagnose(time.UTC).Findings
}

// brief spells findings as "kind culprit, kind culprit".
func brief(found []findings.Finding) string {
	var all []string
	for _, f := range found {
		program, _, _ := strings.Cut(f.Culprit, " (")
		all = append(all, strings.TrimSpace(string(f.Kind)+" "+program))
	}
	return strings.Join(all, ", ")
}

// A recording is a folder of a real control plane's logs, with what was done to it.
type recording struct {
	folder     string
	Start, End time.Time
	Faults     []fault
}

type fault struct {
	Kind    findings.Kind
	Culprit string
}

func (f fault) is(found findings.Finding) bool {
	return found.Kind == f.Kind && strings.Contains(found.Culprit, f.Culprit)
}

func isVague(f findings.Finding) bool { return f.Kind == findings.Etcd || f.Kind == findings.Unknown }

func (r recording) String() string {
	return filepath.Base(filepath.Dir(r.folder)) + "/" + filepath.Base(r.folder)
}

func (r recording) meets(p findings.Period) bool {
	return p.Start.Before(r.End) && p.End.After(r.Start)
}

func (r recording) isHealthy() bool { return r.Faults[0].Kind == "healthy" }

func (r recording) logs(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(r.folder, pattern))
		paths = append(paths, matches...)
	}
	return paths
}

func recordings(t *testing.T, set string) (all []recording) {
	t.Helper()
	truths, _ := filepath.Glob(filepath.Join(testlog.Incidents(t), set, "*", "truth.json"))
	for _, path := range truths {
		r := recording{folder: filepath.Dir(path)}
		if err := json.Unmarshal([]byte(testlog.Read(t, path)), &r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	if len(all) == 0 {
		t.Fatal("no recording was found")
	}
	return all
}

// wrongOf returns the findings that name a fault that was not there.
func wrongOf(found []findings.Finding, faults ...fault) []findings.Finding {
	return slices.DeleteFunc(slices.Clone(found), func(f findings.Finding) bool {
		return isVague(f) || slices.ContainsFunc(faults, func(truth fault) bool { return truth.is(f) })
	})
}

// The scores in docs/findings.md are this test's, which prints them with -v.
func TestRecordingsScore(t *testing.T) {
	for _, c := range []struct {
		patterns []string
		least    int // percent of the faults that the first finding names
	}{
		{[]string{"*.log*"}, 94},
		{[]string{"kube-apiserver.log*", "audit.log*"}, 81},
		{[]string{"audit.log*"}, 68},
		{[]string{"kube-apiserver.log*"}, 47},
		{[]string{"etcd-*"}, 23},
		{[]string{"audit.log*", "etcd-*"}, 89},
		{[]string{"kube-apiserver.log*", "audit.log*", "etcd-1.log*"}, 86},
	} {
		t.Run(strings.Join(c.patterns, " "), func(t *testing.T) {
			t.Parallel()
			var faults, right, vague int
			for _, r := range recordings(t, "*") {
				found := diagnose(t, r.logs(c.patterns...)...)
				if len(wrongOf(found, r.Faults...)) > 0 || r.isHealthy() && len(found) > 0 {
					t.Errorf("%s: %s", r, brief(found))
				}
				switch {
				case r.isHealthy():
					continue
				case len(found) > 0 && isVague(found[0]):
					vague++
				case len(found) > 0:
					right++
				}
				faults++
			}
			t.Logf("of %d faults, %d right, %d vague and %d not seen", faults, right, vague, faults-right-vague)
			if 100*right < c.least*faults {
				t.Errorf("%d of %d are right, which is under %d%%", right, faults, c.least)
			}
		})
	}
}

func TestRecordingsJoinedIntoOneLog(t *testing.T) {
	sets, _ := filepath.Glob(filepath.Join(testlog.Incidents(t), "*", "healthy"))
	for _, set := range sets {
		all := recordings(t, filepath.Base(filepath.Dir(set)))
		var paths []string
		var faults []fault
		for _, r := range all {
			paths, faults = append(paths, r.logs("*.log*")...), append(faults, r.Faults...)
		}
		found := diagnose(t, paths...)
		if wrong := wrongOf(found, faults...); len(wrong) > 0 {
			t.Errorf("%s: %s", set, brief(wrong))
		}
		for _, r := range all {
			var during []findings.Finding
			for _, f := range found {
				if slices.ContainsFunc(f.Periods, r.meets) {
					during = append(during, f)
				}
			}
			if alone := diagnose(t, r.logs("*.log*")...); brief(during) != brief(alone) {
				t.Errorf("%s: %q in the long log, and %q alone", r, brief(during), brief(alone))
			}
			for _, f := range during {
				if !isVague(f) && (f.Start.Before(r.Start.Add(-2*time.Second)) ||
					f.End.After(r.End.Add(5*time.Second))) {
					t.Errorf("%s: %s is from %s to %s", r, f.Kind, f.Start, f.End)
				}
			}
		}
	}
}
