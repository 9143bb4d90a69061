package main

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// summaryJSON spells the promised names apart from the code that writes them.
type summaryJSON struct {
	Requests, Background int
	LongRunning          int                `json:"long_running"`
	Total                float64            `json:"total_ms"`
	Causes               map[string]float64 `json:"cause_ms"`
	Stalls, Episodes     []struct {
		Start, End       time.Time
		Requests, Stalls int
		Cause            string
		Leases           []struct{ Name string } `json:"failed_leases"`
		Warnings         []struct {
			What  string
			Count int
		} `json:"etcd_warnings"`
	}
	Groups []struct {
		Name  string
		Count int
	}
	Slowest []struct {
		TraceID  string  `json:"trace_id"`
		AuditID  string  `json:"audit_id"`
		Duration float64 `json:"duration_ms"`
		Cause    string
	}
}

func decoded[T any](t *testing.T, stdin string, args ...string) (value T) {
	t.Helper()
	got := klog2otel(t, stdin, append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(got.stdout), &value); err != nil || got.code != 0 {
		t.Fatalf("%v: exit code %d, %v\n%s", args, got.code, err, got.stderr)
	}
	return value
}

func TestSummaryOfASlowDisk(t *testing.T) {
	s := decoded[summaryJSON](t, "", "summary", testlog.CI(t, "one-line-large.txt"))
	if s.Requests != 352 || s.LongRunning != 0 || s.Background != 10 || math.Round(100*s.Causes["etcd"]/s.Total) != 91 {
		t.Errorf("%d requests, %d long-running, %d background, causes %v", s.Requests, s.LongRunning, s.Background, s.Causes)
	}
	e, leases := s.Episodes[0], map[string]bool{}
	for _, lease := range e.Leases {
		leases[lease.Name] = true
	}
	if e.Start.Format(time.TimeOnly) != "01:00:32" || e.End.Format(time.TimeOnly) != "01:06:44" || e.Cause != "etcd" ||
		!leases["kube-system/kube-scheduler"] || !leases["kube-system/kube-controller-manager"] {
		t.Errorf("the worst episode is %+v", e)
	}
	if s.Slowest[0].AuditID != "96a93a9f-2870-475f-b393-dcd279320ea4" || s.Slowest[0].Duration != 8003.884231 {
		t.Errorf("the slowest is %+v", s.Slowest[0])
	}
}

func TestSummaryFindsTheThreeDiskStallsInEveryRelease(t *testing.T) {
	for _, capture := range []string{"v1.18", "v1.21", "v1.25", "v1.29", "v1.30-v4", "v1.31-json", "v1.34"} {
		s := decoded[summaryJSON](t, "", "summary", testlog.Capture(capture))
		if len(s.Stalls) < 4 || s.Stalls[0].Cause+s.Stalls[1].Cause+s.Stalls[2].Cause+s.Stalls[3].Cause != "etcdetcdetcdwebhook" {
			t.Errorf("%s: %+v", capture, s.Stalls)
		}
		if got := klog2otel(t, "", "show", testlog.Capture(capture), "--id", s.Slowest[0].TraceID); got.stdout == "" {
			t.Errorf("%s: show does not find the slowest: %s", capture, got.stderr)
		}
	}
}

func TestSummaryOfCases(t *testing.T) {
	of := func(name string) summaryJSON {
		return decoded[summaryJSON](t, "", "summary", testlog.Path("cases/"+name))
	}
	if s := of("followed-pod-log.log"); s.Requests != 2 || s.LongRunning != 1 || s.Slowest[0].Duration != 800.25 {
		t.Errorf("a followed log: %+v", s)
	}
	if s := of("list-then-write.log"); s.Slowest[0].Cause != "response" {
		t.Errorf("a list, then a write: %+v", s)
	}
	if s := of("one-request-two-blocks.log"); s.Requests != 1 || s.Background != 0 {
		t.Errorf("two blocks: %+v", s)
	}
	if s := of("other-components.log"); s.Requests != 0 || s.Background != 5 || len(s.Slowest) != 5 || s.Causes["api-server"] < 0.9*s.Total {
		t.Errorf("no handlers: %+v", s)
	}
}

func TestSummaryWithSideLogs(t *testing.T) {
	s := decoded[summaryJSON](t, "", "summary", testlog.Capture("v1.29"), "--by", "user.name",
		"--etcd-log", testlog.Path("captures/v1.29/etcd.log"), "--audit-log", testlog.Path("captures/v1.29/audit.log"))
	// etcd warns of a sync that takes over a second, as those of two stalls did.
	for i, stall := range s.Stalls {
		if want := map[bool]string{true: "[{slow fdatasync 3}]", false: "[]"}[i == 2 || i == len(s.Stalls)-1]; fmt.Sprint(stall.Warnings) != want {
			t.Errorf("stall %d: %+v", i, stall)
		}
	}
	sum, grouped := 0.0, 0
	for _, ms := range s.Causes {
		sum += ms
	}
	for _, group := range s.Groups {
		grouped += group.Count
	}
	if math.Abs(sum-s.Total) > 1e-3 || grouped != s.Requests || len(s.Groups) < 2 {
		t.Errorf("the causes add up to %f of %f, and the users to %d of %d", sum, s.Total, grouped, s.Requests)
	}
	if s = decoded[summaryJSON](t, "", "summary", "--audit-log", testlog.Path("captures/v1.31-quiet/audit.log")); s.Requests != 6 || s.Slowest[0].Cause != "webhook" {
		t.Errorf("an audit log alone: %+v", s)
	}
}
