package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/analysis/compare"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/render/view"
	"github.com/klog2otel/klog2otel/spans"
)

// needsTypical reports whether the logs may be read a second time, to fetch the
// request that the first reading showed to be typical.
func needsTypical(c *cli.Context) bool {
	return c.Command.Name == "report" || c.IsSet("request") && !c.IsSet("against")
}

// A wanted is the request that a flag names. Clients can reuse an audit-id, so
// several may fit: the filters choose among those, and then the slowest wins.
type wanted struct {
	flag    string
	id      *filter.ID
	trace   *spans.Trace
	passes  bool
	fitting int
}

func (w *wanted) offer(t *spans.Trace, passes bool) {
	if !w.id.Match(t) {
		return
	}
	if w.fitting++; w.trace == nil || passes && !w.passes || passes == w.passes && t.Duration() > w.trace.Duration() {
		w.trace, w.passes = t, passes
	}
}

func comparePair(c *cli.Context) error {
	ui, err := jaegerURL(c)
	if err != nil {
		return err
	}
	var sides []*wanted
	for _, flag := range []string{"request", "against"} {
		if c.String(flag) != "" {
			sides = append(sides, &wanted{flag: flag, id: filter.NewID(c.String(flag))})
		} else if c.IsSet(flag) {
			return flagError(flag, errors.New("it is empty"))
		}
	}
	r, err := openReading(c, c.Args().Slice())
	if err != nil {
		return err
	}
	defer r.Close()
	pair, err := findPair(r, sides)
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		return err
	}
	if pair != nil {
		pair.Link = fmt.Sprintf("%s/trace/%s...%s", ui, pair.Against, pair.Request)
		err = printResult(c, pair, view.Pair(pair, r.zone))
	}
	return errors.Join(err, r.verdict())
}

// findPair returns no pair and no error if the reading's verdict says why.
func findPair(r *reading, sides []*wanted) (*compare.Pair, error) {
	// A request that is named is found whatever the filters say.
	chosen := r.Filter
	r.Filter = &filter.Filter{}
	defer func() { r.Filter = chosen }()

	var candidates compare.Candidates
	for t := range r.traces() {
		passes := chosen.Match(t)
		for _, side := range sides {
			side.offer(t, passes)
		}
		if passes && len(sides) == 1 {
			candidates.Add(t)
		}
	}
	if r.aborted() != nil || !r.Counts.Known() {
		return nil, nil
	}
	for _, side := range sides {
		switch err := side.id.Ambiguity(); {
		case err != nil:
			return nil, flagError(side.flag, err)
		case side.trace == nil:
			return nil, fmt.Errorf("no request has the id %q", side.id.Text)
		case side.fitting > 1:
			fmt.Fprintf(r.stderr, "%d requests have the id %q. The slowest that passes the filters is compared.\n", side.fitting, side.id.Text)
		}
	}
	request := sides[0].trace
	if len(sides) == 2 {
		return compare.Two(request, sides[1].trace), nil
	}

	root, of := candidates.Typical(request)
	if of == 0 {
		return nil, fmt.Errorf("there is no other %q to compare it with: name a request with --against", request.Root.Name)
	}
	var pair *compare.Pair
	for t := range r.traces() { // to the end, for the closing counts
		if t.Root.ID == root {
			pair = compare.Two(request, t)
			pair.TypicalOf = of
		}
	}
	if pair == nil && r.aborted() == nil {
		return nil, errors.New("the log changed while it was read")
	}
	return pair, nil
}
