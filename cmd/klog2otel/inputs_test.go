package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"os"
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
		defer r.close()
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

type member struct {
	name    string
	content []byte
}

func tarOf(members ...member) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		_ = w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content))})
		_, _ = w.Write(m.content)
	}
	_ = w.Close()
	return out.Bytes()
}

func zipOf(members ...member) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		file, _ := w.Create(m.name)
		_, _ = file.Write(m.content)
	}
	_ = w.Close()
	return out.Bytes()
}

func TestRotatedFilesAreOneStream(t *testing.T) {
	want, parts := readTraces(t, cleanLog), thirds(t)
	for _, names := range [][3]string{
		{"0.log.20260101-000000.gz", "0.log.20260101-010000", "0.log"},
		{"2.log.20260101-000000.gz", "2.log", "10.log"},
		{"api-20260101-000000.log.gz", "api-20260102-000000.log", "api.log"},
		{"syslog.10.gz", "syslog.9", "syslog"},
		{"messages-20260101.gz", "messages-20260108", "messages"},
	} {
		t.Run(names[0], func(t *testing.T) {
			members := []member{{names[2], parts[2]}, {names[0], gzipped(parts[0])}, {names[1], parts[1]}, {"0.log.20260101-010000.tmp", parts[1][:900]}}
			folder := t.TempDir()
			for _, m := range members {
				if err := os.WriteFile(filepath.Join(folder, m.name), m.content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if err := os.Symlink(folder, filepath.Join(folder, "loop")); err != nil {
				t.Fatal(err)
			}
			sameSpans(t, readTraces(t, folder), want)
			sameSpans(t, readTraces(t, filepath.Join(folder, names[2]), filepath.Join(folder, names[1]), filepath.Join(folder, names[0])), want)
			sameSpans(t, readTraces(t, writeTemp(t, "a.tgz", gzipped(tarOf(members...)))), want)
			sameSpans(t, readTraces(t, writeTemp(t, "a.zip", zipOf(member{"../inner.tar", tarOf(members...)}))), want)
		})
	}
}

func TestTruncatedArchiveGivesWhatItHeld(t *testing.T) {
	log, other := []byte(testlog.Read(t, cleanLog)), []byte(testlog.Read(t, testlog.Capture("v1.34")))
	members := []member{{"a.log", log}, {"b.log", other}}
	for name, content := range map[string][]byte{
		"a.log.gz": gzipped(append(log, other...)), "a.tar": tarOf(members...), "a.tar.gz": gzipped(tarOf(members...)), "a.zip": zipOf(members...),
	} {
		path := writeTemp(t, name, content[:len(content)*3/4])
		klog2otel(t, "", "convert", path).expect(t, 1, `\b([5-9]\d|10\d) blocks.*`+name+`: it is truncated`)
	}
	betweenMembers := tarOf(members[0])
	klog2otel(t, "", "convert", writeTemp(t, "a.tar", betweenMembers[:len(betweenMembers)-1024])).expect(t, 1, "31 blocks.*it is truncated")
}

func TestUnreadableInputDoesNotStopTheRest(t *testing.T) {
	nested := zipOf(member{"a.log", nil})
	for range 4 {
		nested = zipOf(member{"a.zip", nested})
	}
	for path, cause := range map[string]string{
		"no-such.log": "no-such.log: no such file",
		writeTemp(t, "a.gz", []byte("just text")): "a.gz: ",
		writeTemp(t, "a.zip", []byte("text")):     "a.zip: zip: not a valid zip file",
		writeTemp(t, "a.log.xz", nil):             ".xz files are not supported: unpack it first",
		writeTemp(t, "a.zip", nested):             "nested more than 4 deep",
	} {
		klog2otel(t, "", "convert", path, cleanLog).expect(t, 1, "31 blocks.*"+cause)
	}
}
