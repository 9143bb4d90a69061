package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/internal/words"
)

func (r *reading) ambiguity() error {
	for _, id := range r.filter.IDs {
		if err := id.Ambiguity(); err != nil {
			return flagError("id", err)
		}
	}
	return nil
}

// aborted returns why the traces read are not fit to show, if they are not.
func (r *reading) aborted() error {
	if r.ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return r.ambiguity()
}

// verdict prints the warnings, then the closing counts with the command's own
// among them, and returns why the command has failed, if it has.
func (r *reading) verdict(own ...string) error {
	if err := r.aborted(); err != nil {
		return err
	}
	r.warnings.print(r.stderr)
	problems := r.problems
	if r.read > 0 {
		r.printCounts(own)
	} else if len(problems) == 0 {
		problems = append(problems, r.whyNothing())
	}
	if r.strict && r.warnings.count > 0 {
		problems = append(problems, fmt.Errorf("%s, and --strict is given", words.Count(r.warnings.count, "warning")))
	}
	return errors.Join(problems...)
}

const verbosityAdvice = "Kubernetes 1.31 and later print them only with -v=2 or --vmodule=trace=2"

func (r *reading) whyNothing() error {
	switch {
	case r.warnings.count > 0:
		return errors.New("no block could be read")
	case r.side.audit != nil:
		return errors.New("no Trace[…] block found, and no request in the audit log took 500ms or more")
	}
	return errors.New("no Trace[…] block found. " + verbosityAdvice + ";\n" +
		"without them, --audit-log still shows the slow requests (and a compressed file needs its extension)")
}

func (r *reading) printCounts(own []string) {
	for _, miss := range r.filter.Misses() {
		fmt.Fprintln(r.stderr, miss)
	}
	traces := words.Count(r.read, "trace")
	if r.matched == 0 {
		fmt.Fprintf(r.stderr, "Nothing matches the filters, of %s.\n", traces)
	}
	if r.matched < r.read {
		traces = fmt.Sprintf("%d of %s", r.matched, traces)
	}
	counts := slices.Concat([]string{words.Count(r.counts.Blocks, "block"), traces}, own, []string{words.Count(r.warnings.count, "warning")})
	line := strings.Join(counts, ", ")
	for _, extra := range []struct {
		n    int
		what string
	}{
		{r.counts.Joined, "joined to their requests"},
		{r.counts.Ambiguous, "left unjoined as ambiguous"},
		{r.counts.Repeats, "seen before and skipped"},
	} {
		if extra.n > 0 {
			line += fmt.Sprintf("; %d %s", extra.n, extra.what)
		}
	}
	fmt.Fprintln(r.stderr, line)
}
