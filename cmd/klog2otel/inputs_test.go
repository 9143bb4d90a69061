package main

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v2"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
	"github.com/klog2otel/klog2otel/spans"
)

// readTraces returns the traces that a command with these arguments works on.
// They must be valid, and the logs undamaged.
func readTraces(t *testing.T, args ...string) (traces []*spans.Trace) {
	t.Helper()
	var stderr bytes.Buffer
	app := &cli.App{Reader: strings.NewReader(""), ErrWriter: &stderr, Flags: batchFlags(shiftFlag()), Action: func(c *cli.Context) error {
		r, err := openReading(c, c.Args().Slice())
		if err != nil {
			return err
		}
		defer r.Close()
		traces = slices.Collect(r.traces())
		return r.verdict()
	}}
	if err := app.RunContext(t.Context(), append([]string{"klog2otel", "--strict"}, args...)); err != nil {
		t.Fatal(err, "\n", &stderr)
	}
	for _, trace := range traces {
		if err := trace.Check(); err != nil {
			t.Fatal(err)
		}
	}
	return traces
}

func sameSpans(t *testing.T, got, want []*spans.Trace) {
	t.Helper()
	if diff := cmp.Diff(testlog.Describe(want), testlog.Describe(got)); diff != "" || len(want) == 0 {
		t.Errorf("%d traces, want %d: %.2000s", len(got), len(want), diff)
	}
}

func TestEveryFormGivesTheCleanLogsSpans(t *testing.T) {
	const pod = "k8s.container.name=kube-apiserver,k8s.pod.name=kube-apiserver-cp-"
	resources := map[string][]string{
		"aks-diagnostics.json":        {"k8s.pod.name=kube-apiserver-cp-1,service.name=kube-apiserver"},
		"loki-newest-first.log":       {"k8s.pod.name=kube-apiserver-cp-1,service.name=kube-apiserver"},
		"eks-filter-log-events.json":  {"service.instance.id=kube-apiserver-0f3a,service.name=kube-apiserver"},
		"journal.json":                {"host.name=cp-1,service.name=k3s"},
		"journal.log":                 {"host.name=cp-1,service.name=k3s"},
		"journal-iso-berlin.log":      {"host.name=cp-1,service.name=k3s"},
		"rsyslog.log":                 {"host.name=cp-1,service.name=kube-apiserver"},
		"stern-colour.log":            {pod + "1,service.name=kube-apiserver"},
		"kubectl-prefix-two-pods.log": {pod + "1,service.name=kube-apiserver", pod + "2,service.name=kube-apiserver"},
		"node-folder":                 {"k8s.container.name=kube-apiserver,k8s.namespace.name=kube-system,k8s.pod.name=kube-apiserver-cp-1,service.name=kube-apiserver"},
	}
	forms, _ := filepath.Glob(testlog.Path("forms/*"))
	want := readTraces(t, cleanLog)
	if len(want) != 31 || len(forms) != 29 {
		t.Fatalf("%d traces and %d forms", len(want), len(forms))
	}
	for _, form := range forms {
		t.Run(filepath.Base(form), func(t *testing.T) {
			traces := readTraces(t, form)
			sameSpans(t, traces, want)
			var got []string
			for _, trace := range traces {
				got = append(got, trace.Root.Resource.Encoded(attribute.DefaultEncoder()))
			}
			slices.Sort(got)
			expected, named := resources[filepath.Base(form)]
			if !named {
				expected = []string{"service.name=kube-apiserver"}
			}
			if got = slices.Compact(got); !slices.Equal(got, expected) {
				t.Errorf("resources are %q, want %q", got, expected)
			}
		})
	}
	t.Run("all at once", func(t *testing.T) {
		sameSpans(t, readTraces(t, testlog.Path("forms")), append(want, readTraces(t, testlog.Path("forms/journal-iso-berlin.log"))...))
	})
}

// thirds cuts the clean log in the middle of lines.
func thirds(t *testing.T) [3][]byte {
	log := []byte(testlog.Read(t, cleanLog))
	return [3][]byte{log[:len(log)/3], log[len(log)/3 : 2*len(log)/3], log[2*len(log)/3:]}
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func TestABlockCanSpanRotatedFiles(t *testing.T) {
	parts := thirds(t)
	current := writeTemp(t, "0.log", parts[2])
	appendTo(t, current+".20260101-000000.gz", string(gzipped(parts[0])))
	appendTo(t, current+".20260101-010000", string(parts[1]))
	sameSpans(t, readTraces(t, filepath.Dir(current)), readTraces(t, cleanLog))
}

func TestUnreadableInputDoesNotStopTheRest(t *testing.T) {
	cut := gzipped([]byte(testlog.Read(t, testlog.Capture("v1.34"))))
	for path, want := range map[string]string{
		"no-such.log":                              "31 blocks.*no-such.log: no such file",
		writeTemp(t, "a.zip", []byte("text")):      "31 blocks.*a.zip: it is cut or damaged",
		writeTemp(t, "a.log.lz4", nil):             "31 blocks.*a.log.lz4: .lz4 files are not supported",
		writeTemp(t, "a.log.gz", cut[:len(cut)/2]): `\b[4-9]\d blocks.*a.log.gz: it is truncated`,
	} {
		klog2otel(t, "", "convert", path, cleanLog).expect(t, 1, want)
	}
}

func TestAnUnsupportedArchiveInAFolderIsAWarning(t *testing.T) {
	folder := filepath.Dir(writeTemp(t, "older.7z", []byte("7z")))
	klog2otel(t, "", "convert", folder, cleanLog).expect(t, 0, "warning: .*older.7z: not read.*31 blocks.*1 warning")
	klog2otel(t, "", "convert", folder, cleanLog, "--strict").expect(t, 1, "--strict is given")
}
