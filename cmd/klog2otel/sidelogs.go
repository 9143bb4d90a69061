package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence/auditlog"
	"github.com/klog2otel/klog2otel/internal/evidence/etcdlog"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
	"github.com/klog2otel/klog2otel/internal/pipeline/engine"
	"github.com/klog2otel/klog2otel/internal/pipeline/load"
	"github.com/klog2otel/klog2otel/internal/source/input"
	"github.com/klog2otel/klog2otel/spans"
)

// sideLogs are the audit log and etcd's log. They are read first, and then
// added to each trace as it passes.
type sideLogs struct {
	audit *auditlog.Log // nil if not given
	etcd  *etcdlog.Log  // nil if not given

	problems  []error
	damage    warnings // found in reading them
	warn      func(engine.Warning)
	ambiguous int
}

func readSideLogs(c *cli.Context, resource []attribute.KeyValue) *sideLogs {
	s := &sideLogs{}
	s.warn = s.damage.add
	warn := func(w engine.Warning) { s.warn(w) }
	if c.IsSet("audit-log") {
		s.audit = auditlog.New(resource, warn)
		s.read(c, "audit-log", s.audit.NewScanner, &s.audit.Seen)
	}
	if c.IsSet("etcd-log") {
		s.etcd = etcdlog.New(resource, warn)
		s.read(c, "etcd-log", s.etcd.NewScanner, &s.etcd.Seen)
		s.etcd.Index()
	}
	return s
}

func (s *sideLogs) read(c *cli.Context, flag string, newScanner func() *unwrap.ObjectScanner, seen *int) {
	set := input.Open(c.StringSlice(flag), input.Options{Stdin: c.App.Reader})
	for _, file := range set.Skipped {
		s.damage.add(engine.Warning{File: file.Path, Cause: file.Cause})
	}
	defer set.Close()
	problems := slices.Concat(set.Problems, load.Objects(c.Context, set, newScanner))
	if *seen == 0 && len(problems) == 0 {
		problems = append(problems, fmt.Errorf("--%s: no entry of that log's JSON format is in %s", flag, strings.Join(c.StringSlice(flag), ", ")))
	}
	s.problems = append(s.problems, problems...)
}

func (s *sideLogs) etcdEvents() []etcdlog.Event {
	if s.etcd == nil {
		return nil
	}
	return s.etcd.Events
}

// begin starts a pass over the traces, whose warnings go to ws.
func (s *sideLogs) begin(ws *warnings) {
	*ws = warnings{count: s.damage.count, groups: slices.Clone(s.damage.groups)}
	s.warn, s.ambiguous = ws.add, 0
	if s.etcd != nil {
		s.etcd.Rewind()
	}
}

func (s *sideLogs) enrich(t *spans.Trace) *spans.Trace {
	if s.audit != nil && s.audit.Join(t) {
		s.ambiguous++
	}
	if s.audit != nil || s.etcd != nil {
		s.finish(t)
	}
	return t
}

// unjoined ends a pass with the slow requests that only the audit log has.
func (s *sideLogs) unjoined(pass func(*spans.Trace)) {
	if s.audit == nil {
		return
	}
	for t := range s.audit.Unjoined() {
		s.finish(t)
		pass(t)
	}
}

func (s *sideLogs) finish(t *spans.Trace) {
	if s.etcd != nil {
		s.ambiguous += s.etcd.Join(t)
	}
	kube.Finish(t, auditlog.Explain(t, kube.Shares(t.Root)))
}
