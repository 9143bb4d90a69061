package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/view"
	"github.com/klog2otel/klog2otel/internal/render/waterfall"
	"github.com/klog2otel/klog2otel/spans"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "draw the slowest requests as waterfalls",
		ArgsUsage: "[LOG…]",
		Description: "Examples:\n\n" +
			"   klog2otel show kube-apiserver.log\n" +
			"   klog2otel show /var/log/pods --where klog.cause=webhook --top 3\n" +
			"   klog2otel show kube-apiserver.log --id 40681ad5",
		Flags:  batchFlags(&cli.IntFlag{Name: "top", Value: 10, Usage: "draw the `N` slowest; 0 is all"}),
		Action: show,
	}
}

func show(c *cli.Context) error {
	top := c.Int("top")
	if top < 0 {
		return flagError("top", errors.New("it cannot be negative"))
	}
	r, err := openReading(c, c.Args().Slice())
	if err != nil {
		return err
	}
	defer r.Close()

	// What a request fell in is known only from all the others, chosen or not.
	type shown struct {
		trace  *spans.Trace
		number int
	}
	r.NoIDs = true
	found, stalls, ranking := r.collectFindings(), &stats.Collector{}, stats.Slowest[shown]{N: top}
	r.observeUnchosen(stalls.AddUnchosen)
	for t := range r.traces() {
		number := stalls.AddUnchosen(t)
		ranking.Add(t, func(t *spans.Trace) shown { return shown{t, number} })
	}
	if err := r.aborted(); err != nil {
		return err
	}
	slowest, d := ranking.All(), r.diagnose(found)
	s := d.Summarise(stalls)

	screen := term.Detect(c.App.Writer)
	for _, one := range slowest {
		drawn := waterfall.Draw(one.trace, screen, r.zone) +
			view.FellUnder(d, one.trace, s.InferredCause(one.number)).Terminal(screen)
		if _, err := fmt.Fprintln(c.App.Writer, drawn); err != nil {
			return err
		}
	}
	if len(slowest) < r.Counts.Chosen {
		return r.verdict(fmt.Sprintf("the %d slowest shown", len(slowest)))
	}
	return r.verdict()
}
