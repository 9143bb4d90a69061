package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/analysis/findings"
	"github.com/klog2otel/klog2otel/internal/analysis/gate"
	"github.com/klog2otel/klog2otel/internal/analysis/load"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/pipeline/filter"
	"github.com/klog2otel/klog2otel/internal/render/view"
)

func summaryCommand() *cli.Command {
	return &cli.Command{
		Name:      "summary",
		Usage:     "say why requests were slow, where the time went, and when",
		ArgsUsage: "[LOG…]",
		Description: "Examples:\n\n" +
			"   klog2otel summary kube-apiserver.log\n" +
			"   klog2otel summary --cluster --since 1h\n" +
			"   klog2otel summary /var/log/pods --since 09:00 --by namespace\n" +
			"   klog2otel summary kube-apiserver.log --etcd-log etcd.log --format markdown",
		Flags: batchFlags(
			&cli.StringFlag{Name: "by", DefaultText: "the operation",
				Usage: "group by the attribute `KEY`, such as namespace, user.name or k8s.pod.name"},
			&cli.IntFlag{Name: "top", DefaultText: "what fits a screen",
				Usage: "list `N` rows in each table; 0 is all"},
			formatFlag(), failIfFlag(),
		),
		Action: summary,
	}
}

// A summaryResult is the JSON of summary: the keys of all its parts, in one object.
type summaryResult struct {
	*findings.Diagnosis
	*stats.Summary
	Traffic *load.Summary `json:"load,omitempty"`
	Limits  []gate.Result `json:"limits,omitempty"`
}

func summary(c *cli.Context) error {
	if err := checkFormat(c); err != nil {
		return err
	}
	limits, err := limitsOf(c)
	if err != nil {
		return err
	}
	long, short, slowest := 5, 3, 10
	if top := c.Int("top"); c.IsSet("top") {
		long, short, slowest = top, top, top
	}
	r, err := openReading(c, c.Args().Slice())
	if err != nil {
		return err
	}
	defer r.Close()

	r.NoIDs = true
	found := r.collectFindings()
	traffic, g := r.collectLoad(limits)
	collector := stats.Collector{By: r.Redactor.Key(attribute.Key(c.String("by"))), Slowest: slowest}
	by := filter.KeySearch{Key: collector.By}
	r.observeUnchosen(collector.AddUnchosen)
	for t := range r.traces() {
		by.See(t)
		if collector.Add(t); collector.Err() != nil {
			return collector.Err()
		}
	}
	if r.aborted() != nil || !r.Counts.Known() {
		return r.verdict()
	}
	d := r.diagnose(found)
	s := d.Summarise(&collector)
	all := traffic.Summary(d.Onset(), r.zone)
	judged := g.Judge(all, d.Findings)
	// With a key that no span has, "No slow requests" would be a false all-clear.
	if r.Counts.Chosen == 0 && r.Filter.LacksKey() && c.String("format") != "json" {
		return cmp.Or(r.verdict(), gate.Err(judged))
	}
	document := slices.Concat(
		view.Findings(d.Findings, short), view.Summary(s, long, short),
		view.Load(all, long, short), view.Document{view.Limits(judged)})
	if err := printResult(c, &summaryResult{d, s, all, judged}, document); err != nil {
		return err
	}
	if miss := by.Miss(); miss != "" {
		fmt.Fprintln(r.stderr, miss)
	}
	return cmp.Or(r.verdict(), gate.Err(judged))
}
