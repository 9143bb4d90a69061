package main

import (
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

type compareJSON struct {
	Changes []struct {
		Operation, Span string
		Before          float64 `json:"before_ms"`
		After           float64 `json:"after_ms"`
		Significant     bool
	}
}

func TestCompareBlamesTheNewWebhook(t *testing.T) {
	before, after := testlog.Capture("before"), testlog.Capture("after")
	for _, args := range [][]string{
		{"compare", before, after}, {"compare", "-", after}, {"compare", "--split", "16:50:10", after, "-"},
	} {
		changes := decoded[compareJSON](t, testlog.Read(t, before), args...).Changes
		var significant []string
		for _, c := range changes {
			if c.Significant {
				significant = append(significant, c.Operation+": "+c.Span)
			}
		}
		const want = "Create configmaps: Call mutating webhook inject.example.com\n" +
			"Create configmaps: Create etcd3\nCreate configmaps: Create configmaps"
		c := changes[0]
		if strings.Join(significant, "\n") != want || !c.Significant || c.Before != 0 ||
			c.After < 750 || c.After > 850 {
			t.Errorf("%v: %+v", args, changes)
		}
	}
}

func TestCompareFindsNothingInTheSameTraffic(t *testing.T) {
	first, again := testlog.Capture("before"), testlog.Capture("before-again")
	changes := decoded[compareJSON](t, "", "compare", first, again, "--fail-on-regression").Changes
	for _, c := range changes {
		if c.Significant {
			t.Errorf("%+v", c)
		}
	}
	if len(changes) != 9 {
		t.Errorf("%d rows", len(changes))
	}
}

// etcd's own trace is joined to the second request, but not to the first, which failed.
func TestEtcdsOwnSpansAreNoChange(t *testing.T) {
	args := []string{
		"compare", testlog.Capture("v1.29"), "--request", "78576559", "--against", "8b78e6d2", "--format", "json",
	}
	alone := klog2otel(t, "", args...)
	joined := klog2otel(t, "", append(args, "--etcd-log", testlog.Path("captures/v1.29/etcd.log"))...)
	if !strings.Contains(alone.stdout, "GuaranteedUpdate etcd3") || joined.stdout != alone.stdout {
		t.Errorf("alone:\n%s\nwith etcd's log:\n%s", alone.stdout, joined.stdout)
	}
}
