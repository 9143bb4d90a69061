package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/evidence/etcdlog"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/pipeline/load"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/source/input"
	"github.com/klog2otel/klog2otel/spans"
)

// batchFlags returns a command's own flags, and those of every command that
// reads logs to their end.
func batchFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, filterFlags(), engineFlags(), []cli.Flag{
		&cli.StringSliceFlag{Name: "audit-log", Category: readingCategory, TakesFile: true, Usage: "add users, statuses, and slow requests that printed no block, from the audit log at `PATH`"},
		&cli.StringSliceFlag{Name: "etcd-log", Category: readingCategory, TakesFile: true, Usage: "add etcd's own spans and warnings from its log at `PATH`"},
		&cli.BoolFlag{Name: "strict", Category: readingCategory, DisableDefaultText: true, Usage: "fail if there is any warning"},
	})
}

// A reading is a command's logs. The command ranges over traces, writes its
// output, and returns what verdict does.
type reading struct {
	options engine.Options // may be changed before traces
	noIDs   bool           // leaves Identify to a command that needs few ids
	zone    *time.Location // for the times that the user types and reads
	shift   time.Duration

	ctx      context.Context
	stderr   io.Writer
	strict   bool
	filter   *filter.Filter
	set      *input.Set
	side     *sideLogs
	progress *progress

	etcdEvents []etcdlog.Event // in order of time

	// What the last pass found.
	counts   engine.Counts
	read     int // traces
	matched  int // traces that passed the filter
	warnings warnings
	problems []error
}

// openReading opens paths, or standard input if there are none. The caller
// closes the reading.
func openReading(c *cli.Context, paths []string) (r *reading, err error) {
	r = &reading{ctx: c.Context, stderr: c.App.ErrWriter, strict: c.Bool("strict")}
	if r.options, err = engineOptions(c); err != nil {
		return nil, err
	}
	r.zone = cmp.Or(r.options.Location, time.UTC)
	if r.filter, err = newFilter(c, r.zone); err != nil {
		return nil, err
	}
	toNow := c.String("shift") == "now"
	if c.IsSet("shift") && !toNow {
		if r.shift, err = time.ParseDuration(c.String("shift")); err != nil {
			return nil, flagError("shift", fmt.Errorf("%q is neither now nor a duration like 48h", c.String("shift")))
		}
	}
	if paths, err = withStdin(c, paths); err != nil {
		return nil, err
	}
	r.side = readSideLogs(c, r.options.Resource)
	r.etcdEvents = r.side.etcdEvents()
	r.set = input.Open(paths, input.Options{Stdin: c.App.Reader, Twice: toNow || needsTypical(c)})
	r.progress = newProgress(r.stderr, r.set)
	if toNow {
		r.shiftToNow()
	}
	return r, nil
}

// withStdin returns standard input's path if there is no other and it is piped.
func withStdin(c *cli.Context, paths []string) ([]string, error) {
	file, isFile := c.App.Reader.(*os.File)
	taken := slices.Contains(slices.Concat(c.StringSlice("audit-log"), c.StringSlice("etcd-log")), input.Stdin)
	switch {
	case len(paths) > 0:
		return paths, nil
	case !taken && (!isFile || !term.IsTerminal(file)):
		return []string{input.Stdin}, nil
	case c.IsSet("audit-log"):
		return nil, nil
	}
	return nil, usage("give a LOG, or pipe one in")
}

func (r *reading) close() { r.set.Close() }

func shiftFlag() cli.Flag {
	return &cli.StringFlag{Name: "shift", Usage: "move the traces by a `DURATION`, or with now so that the log ends now; they get other ids"}
}

func (r *reading) shiftToNow() {
	var end time.Time
	for t := range r.traces() {
		if t.Root.End.After(end) {
			end = t.Root.End
		}
	}
	if !end.IsZero() {
		r.shift = time.Since(end).Truncate(time.Millisecond)
	}
}

// traces reads the logs, and yields the traces that pass the filter.
func (r *reading) traces() iter.Seq[*spans.Trace] {
	return func(yield func(*spans.Trace) bool) {
		ctx, stop := context.WithCancel(r.ctx)
		defer stop()
		r.set.Done.Store(0)
		defer r.progress.start()()
		r.read, r.matched = 0, 0
		r.side.begin(&r.warnings)
		for _, file := range r.set.Skipped {
			r.warnings.add(engine.Warning{File: file.Path, Cause: file.Cause})
		}
		pass := func(t *spans.Trace) {
			if !r.noIDs || len(r.filter.IDs) > 0 {
				t.Identify() // only now, since the side logs change spans
			}
			if r.read++; ctx.Err() != nil || !r.filter.Match(t) {
				return
			}
			r.matched++
			t.Shift(r.shift)
			if r.ambiguity() != nil || !yield(t) {
				stop()
			}
		}
		e := &engine.Engine{Batch: true, NoIDs: true, Warn: r.warnings.add, Trace: func(t *spans.Trace) { pass(r.side.enrich(t)) }}
		r.problems = slices.Concat(r.side.problems, r.set.Problems, load.Run(ctx, r.set, r.options, e))
		r.side.unjoined(pass)
		r.counts = e.Counts
		r.counts.Ambiguous += r.side.ambiguous
	}
}
