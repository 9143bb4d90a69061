package convert_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"
	utiltrace "k8s.io/utils/trace"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// A fact is what was done to the real k8s.io/utils/trace, under a fake clock.
type fact struct {
	name, value string
	isStep      bool
	start, end  time.Time
	children    []*fact
}

var (
	oddNames  = []string{"plain", `quo"ted`, `back\slash`, "näme", "[bracket]", "a (b) 12ms", "tab\tbed", "END", "---"}
	oddValues = []string{"", "x", "a, b", "[1 2]", `{"k":"v"}`, "7ms (01:02:03.004)]", "] END", "ü", `C:\dir`, "(total time: 1ms):", "a:b"}
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func newFact(r *rand.Rand) (*fact, []utiltrace.Field) {
	f := &fact{name: pick(r, oddNames), value: pick(r, oddValues), start: time.Now()}
	return f, []utiltrace.Field{{Key: "value", Value: f.value}}
}

func pause(r *rand.Rand) {
	units := []time.Duration{time.Millisecond, time.Millisecond, time.Millisecond, time.Second}
	time.Sleep(time.Duration(10+r.IntN(900)) * units[r.IntN(len(units))])
}

func grow(r *rand.Rand, trace *utiltrace.Trace, parent *fact, depth int) {
	for range r.IntN(5) {
		child, fields := newFact(r)
		if child.isStep = depth == 5 || r.IntN(2) == 0; child.isStep {
			pause(r)
			trace.Step(child.name, fields...)
			child.end = time.Now()
		} else {
			grow(r, trace.Nest(child.name, fields...), child, depth+1)
		}
		parent.children = append(parent.children, child)
	}
	pause(r)
	parent.end = time.Now()
	trace.Log()
}

func printBlocks(t *testing.T, r *rand.Rand, n int) (log string, facts []*fact) {
	defer klog.CaptureState().Restore()
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	if err := flags.Parse([]string{"-v=2", "-logtostderr=false"}); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	klog.SetOutput(&out)
	synctest.Test(t, func(*testing.T) {
		for range n {
			root, fields := newFact(r)
			grow(r, utiltrace.New(root.name, fields...), root, 0)
			facts = append(facts, root)
			time.Sleep(time.Duration(r.IntN(24*3600)) * time.Second)
		}
	})
	return out.String(), facts
}

func (f *fact) check(s *spans.Span, endIsKnown bool) error {
	switch {
	case s.Name != f.name || s.Attribute("value").AsString() != f.value || kube.IsStep(s) != f.isStep || len(s.Children) != len(f.children):
		return fmt.Errorf("got %q with %v and %d children, want %+v", s.Name, s.Attributes, len(s.Children), f)
	case !s.Start.Equal(f.start):
		return fmt.Errorf("%q starts at %v, want %v", f.name, s.Start, f.start)
	case endIsKnown == s.Attribute(spans.KeyEndIsBound).AsBool():
		return fmt.Errorf("%q: the end is known: %v, but klog.end_is_bound disagrees", f.name, endIsKnown)
	case endIsKnown && !s.End.Equal(f.end), s.End.Before(f.end):
		return fmt.Errorf("%q ends at %v, want %v", f.name, s.End, f.end)
	}
	for i, child := range f.children {
		stepFollows := i+1 < len(f.children) && f.children[i+1].isStep
		if err := child.check(s.Children[i], child.isStep || stepFollows); err != nil {
			return err
		}
	}
	return nil
}

func TestRandomTreesComeBack(t *testing.T) {
	log, facts := printBlocks(t, rand.New(rand.NewPCG(1, 2)), 500)
	collapsed := strings.Join(strings.Fields(log), " ")
	for _, text := range []string{log, collapsed} {
		var i int
		for trace, err := range convert.Traces(strings.NewReader(text), convert.Options{Location: time.Local, Warn: func(w convert.Warning) { t.Error(w) }}) {
			if err == nil {
				err = trace.Check()
			}
			if err == nil {
				err = facts[i].check(trace.Root, true)
			}
			if err != nil {
				t.Fatalf("block %d: %v", i, err)
			}
			i++
		}
		if i != len(facts) {
			t.Errorf("%d blocks came back, want %d", i, len(facts))
		}
	}
}

// choppy returns its text in reads of random lengths.
type choppy struct {
	io.Reader
	r    *rand.Rand
	most int
}

func (c choppy) Read(p []byte) (int, error) {
	return c.Reader.Read(p[:min(len(p), 1+c.r.IntN(c.most))])
}

func TestHowReadsFallChangesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	logs := plainSamples(t)
	// Longer than any buffer, with blocks on both sides of each cut.
	logs["a very long line"] = strings.Repeat(strings.Repeat("x", 40_000)+" ", 51) + logs["collapsed.txt"] + strings.Repeat("y", 3<<20) + logs["new-year.log"]
	for name, log := range logs {
		whole := everything(t, strings.NewReader(log))
		for _, most := range []int{1, 7, 300, 5000} {
			if len(log)/most > 100_000 {
				continue
			}
			if diff := cmp.Diff(whole, everything(t, choppy{strings.NewReader(log), r, most})); diff != "" {
				t.Errorf("%s in reads of up to %d bytes: %s", name, most, diff)
			}
		}
	}
}

// everything lists traces and warnings in order, with their ids and lines.
func everything(t *testing.T, r io.Reader) (all []string) {
	for trace, err := range convert.Traces(r, convert.Options{Warn: func(w convert.Warning) { all = append(all, fmt.Sprint(w)) }}) {
		if err == nil {
			err = trace.Check()
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, fmt.Sprint(trace.Line, trace.Root.ID, testlog.Describe([]*spans.Trace{trace})))
	}
	return all
}
