package convert_test

import (
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func jsonString(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

func csvCell(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

func eachLine(wrap func(line string) string) func(string) string {
	return func(log string) string {
		var out strings.Builder
		for line := range strings.Lines(log) {
			out.WriteString(wrap(strings.TrimSuffix(line, "\n")) + "\n")
		}
		return out.String()
	}
}

func prefixed(prefix string) func(string) string {
	return eachLine(func(line string) string { return prefix + line })
}

var klogHeader = regexp.MustCompile(`(?m)^[IWE]\d{4} `)

func eachEntry(wrap func(entry string) string) func(string) string {
	return func(log string) (out string) {
		for _, entry := range strings.Split(klogHeader.ReplaceAllString(log, "\x00$0"), "\x00")[1:] {
			out += wrap(strings.TrimSuffix(entry, "\n")) + "\n"
		}
		return out
	}
}

func dockerLine(text string) string {
	return `{"log":` + jsonString(text) + `,"stream":"stderr","time":"2020-01-01T00:00:00Z"}`
}

func backwards(log string) string {
	lines := slices.Collect(strings.Lines(log))
	slices.Reverse(lines)
	return strings.Join(lines, "")
}

// Unlike the forms in testdata, these run on every generation, on errors that
// hold newlines and on the lines beside blocks.
func TestWrappersChangeNoSpan(t *testing.T) {
	const pod = "k8s.pod.name=api-1"
	wrappers := map[string]struct {
		wrap          func(string) string
		resource      string // one of its attributes
		losesNewlines bool
	}{
		"CRI":           {wrap: prefixed("2020-01-01T00:00:00.1Z stderr F ")},
		"grep -n":       {wrap: prefixed("logs/api.log:12:")},
		"grep -r":       {wrap: prefixed("/var/log/pods/kube-system_api-1_5f1c0e6a9b7d4c3e8a2f1b0c9d8e7f6a/kube-apiserver/0.log:2020-01-01T00:00:00Z stderr F "), resource: pod},
		"journal":       {wrap: prefixed("Jan 01 00:00:00 cp-1 k3s[8]: "), resource: "host.name=cp-1"},
		"aws logs tail": {wrap: prefixed("2020-01-01T00:00:00.000000+00:00 kube-apiserver-0f3a "), resource: "service.instance.id=kube-apiserver-0f3a"},
		"stern -A":      {wrap: prefixed("kube-system kube-apiserver-a kube-apiserver "), resource: "k8s.namespace.name=kube-system"},
		"a quote":       {wrap: prefixed("> > ")},
		"Docker":        {wrap: eachLine(func(l string) string { return dockerLine(l + "\n") })},
		"logfmt":        {wrap: eachLine(func(l string) string { return "level=info text=" + strconv.Quote(l) + " pod=api-1" }), resource: pod},
		"Fluent Bit": {wrap: eachLine(func(l string) string {
			return `{"log":` + jsonString(l) + `,"stream":"stderr","kubernetes":{"pod_name":"api-1"}}`
		}), resource: pod},
		"CSV":            {wrap: eachLine(func(l string) string { return "7," + csvCell(l) + ",info" })},
		"CSV of entries": {wrap: eachEntry(func(e string) string { return "7," + csvCell(e) + ",info" })},
		"HTML":           {wrap: eachLine(html.EscapeString)},
		"JSON entries":   {wrap: eachEntry(func(e string) string { return `{"anything":` + jsonString(e) + `}` })},
		".NET's JSON": {wrap: eachEntry(func(e string) string {
			return `{"m":` + strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`).Replace(jsonString(e)) + `}`
		})},
		"JSON in JSON": {wrap: eachEntry(func(e string) string { return `{"pod":"api-1","line":` + jsonString(`{"msg":`+jsonString(e)+`}`) + `}` }), resource: pod},
		"JSON in CSV":  {wrap: eachEntry(func(e string) string { return "7," + csvCell(`{"msg":`+jsonString(e)+`}`) })},
		"one string":   {wrap: func(log string) string { return `{"log":` + jsonString(log) + `}` }},
		"Docker's partial lines": {wrap: eachLine(func(l string) (out string) {
			for runes := range slices.Chunk([]rune(l+"\n"), 37) {
				out += dockerLine(string(runes)) + "\n"
			}
			return strings.TrimSuffix(out, "\n")
		})},
		"CRI's partial lines among stdout": {wrap: eachLine(func(l string) (out string) {
			for part := range slices.Chunk([]byte(l), 29) {
				out += "2020-01-01T00:00:00Z stderr P " + string(part) + "\n"
			}
			return strings.Replace(out, "\n", "\n2020-01-01T00:00:00Z stdout F noise\n", strings.Count(l, "Trace[")) + "2020-01-01T00:00:00Z stderr F "
		}), losesNewlines: true},
		"a JSON array on one line": {wrap: func(log string) string {
			return "[" + strings.ReplaceAll(eachLine(func(l string) string { return `{"m":` + jsonString(l) + `,"pod":"api-1"},` })(log), "\n", "") + "{}]"
		}, resource: pod, losesNewlines: true},
		"a suffix":         {wrap: eachLine(func(l string) string { return l + "\t(host=a)" }), losesNewlines: true},
		"parentheses":      {wrap: eachLine(func(l string) string { return "Body: Str(" + l + ")" }), losesNewlines: true},
		"no newlines":      {wrap: func(log string) string { return strings.ReplaceAll(log, "\n", " ") }, losesNewlines: true},
		"not even a space": {wrap: func(log string) string { return strings.ReplaceAll(log, "\n", "") }, losesNewlines: true},
		"newest first":     {wrap: backwards, losesNewlines: true},
		"each line twice":  {wrap: eachLine(func(l string) string { return l + "\n" + l }), losesNewlines: true},
		"all of it twice":  {wrap: func(log string) string { return log + log }},
	}
	logs := map[string]string{"error-with-newlines": testlog.Read(t, testlog.Path("cases/error-with-newlines.log"))}
	for _, capture := range []string{"v1.18", "v1.21", "v1.25", "v1.29", "v1.30-v4", "v1.34"} {
		logs[capture] = testlog.Read(t, testlog.Capture(capture))
	}
	for logName, log := range logs {
		want := testlog.Describe(testlog.Traces(t, log))
		for name, w := range wrappers {
			if w.losesNewlines && logName == "error-with-newlines" {
				continue
			}
			t.Run(logName+" as "+name, func(t *testing.T) {
				traces := testlog.Traces(t, w.wrap(log))
				if got := testlog.Describe(traces); !slices.Equal(got, want) {
					t.Fatalf("%.1500s", cmp.Diff(want, got))
				}
				for _, trace := range traces {
					if resource := trace.Root.Resource.Encoded(attribute.DefaultEncoder()); !strings.Contains(resource, w.resource) {
						t.Fatalf("the resource is %s, want %s", resource, w.resource)
					}
				}
			})
		}
	}
}

func TestInterleavedPodsStayApart(t *testing.T) {
	// Old Go programs all draw the same trace numbers.
	a := strings.Split(request("Get", "a", "x", `---"About to write a response" 9000ms (09:00:09.000)`), "\n")
	b := strings.Split(request("Update", "b", "x", `---"Conversion done" 9000ms (09:00:09.000)`), "\n")
	var log string
	for i := range 3 {
		log += "[pod/a/api] " + a[i] + "\n[pod/b/api] " + b[i] + "\n"
	}
	var got []string
	for _, trace := range testlog.Traces(t, log) {
		pod, _ := trace.Root.Resource.Value("k8s.pod.name")
		got = append(got, fmt.Sprint(pod.AsString(), " ", trace.Root.Name, " ", trace.Root.Children[0].Name))
	}
	equal(t, strings.Join(got, ", "), "a Get pods About to write a response, b Update pods Conversion done")
}

func TestTimeZones(t *testing.T) {
	tokyo := time.FixedZone("", 9*3600)
	for _, c := range []struct {
		stamp string
		given *time.Location
		want  string
	}{
		{"", nil, "09:00"},
		{"", tokyo, "00:00"},
		{"2026-03-10T08:00:09Z ", tokyo, "00:00"},
		{"2026-03-10T08:00:09Z ", nil, "08:00"},
		{"2026-03-10T03:16:30Z ", nil, "03:15"}, // Nepal, shipped late
		{"2026-03-10T09:00:09-08:00 ", nil, "17:00"},
		{"2026-03-10T08:07:00Z ", nil, "09:00"}, // no zone explains it
		{"2026-03-17T09:00:09Z ", nil, "09:00"}, // pasted a week later
		{"2026-03-10 08:00:09 ", nil, "09:00"},  // not absolute
	} {
		var got string
		for trace := range convert.Traces(strings.NewReader(prefixed(c.stamp)(request("Get", "a", "b"))), convert.Options{Location: c.given}) {
			got = trace.Root.Start.Format("15:04")
		}
		if got != c.want {
			t.Errorf("stamp %q in zone %v: starts at %s UTC, want %s", c.stamp, c.given, got, c.want)
		}
	}
}
