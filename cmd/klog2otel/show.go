package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/klog2otel/klog2otel/internal/render/term"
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
	defer r.close()

	var slowest []*spans.Trace
	toBeat := time.Duration(-1)
	trim := func() {
		slices.SortStableFunc(slowest, func(a, b *spans.Trace) int { return cmp.Compare(b.Duration(), a.Duration()) })
		if top > 0 && len(slowest) > top {
			slowest, toBeat = slices.Delete(slowest, top, len(slowest)), slowest[top-1].Duration()
		}
	}
	for t := range r.traces() {
		if t.Duration() <= toBeat {
			continue
		}
		if slowest = append(slowest, t); top > 0 && len(slowest)/2 > top {
			trim()
		}
	}
	if err := r.aborted(); err != nil {
		return err
	}
	trim()

	screen := term.Detect(c.App.Writer)
	for _, t := range slowest {
		if _, err := fmt.Fprintln(c.App.Writer, waterfall.Draw(t, screen, r.zone)); err != nil {
			return err
		}
	}
	if len(slowest) < r.matched {
		return r.verdict(fmt.Sprintf("the %d slowest shown", len(slowest)))
	}
	return r.verdict()
}
