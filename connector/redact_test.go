package klog2otelconnector_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	klog2otelconnector "github.com/klog2otel/klog2otel/connector"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

const redactKey = "0123456789abcdef"

func TestNoPlantedNameIsHandedOn(t *testing.T) {
	choose := testlog.Marks(1)
	folder, names := testlog.Plant(t, choose)
	logs, _ := filepath.Glob(filepath.Join(folder, "pods/*/*/*.log"))
	audit, _ := filepath.Glob(filepath.Join(folder, "*/audit.log"))
	names["cluster"], names["key"] = choose("cluster"), choose("key")
	resource := map[string]any{"k8s.cluster.name": names["cluster"], names["key"]: []any{names["cluster"]}}

	var runs [2][]string
	for i := range runs {
		r := newRig(t, func(c *klog2otelconnector.Config) { c.Redact, c.RedactKey = true, redactKey })
		r.send(batch(resource, lines(testlog.Read(t, logs[0])+testlog.Read(t, audit[0]))...))
		must(t, r.Shutdown(t.Context()))
		for _, traces := range r.accepted {
			sent, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
			must(t, err)
			for place, name := range names {
				if strings.Contains(string(sent), name) {
					t.Errorf("%s (%s) was handed on", place, name)
				}
			}
		}
		runs[i] = r.got()
	}
	if len(runs[0]) < 10 || !slices.Equal(runs[0], runs[1]) {
		t.Errorf("one key gave %d and %d spans, or they differ", len(runs[0]), len(runs[1]))
	}
}

func TestTheKeyIsLongAndNeverPrinted(t *testing.T) {
	config, err := load(map[string]any{"redact": true, "redact_key": redactKey})
	if printed := fmt.Sprintf("%+v %#v", config, config); err != nil || strings.Contains(printed, redactKey) {
		t.Errorf("%s: %v", printed, err)
	}
	if _, err := load(map[string]any{"redact": true, "redact_key": "short"}); err == nil {
		t.Error("a short key is taken")
	}
}
