package convert_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// plainSamples returns the forms and cases that need no unpacking, by name.
func plainSamples(t testing.TB) map[string]string {
	samples := map[string]string{}
	for _, folder := range []string{"forms", "cases"} {
		entries, err := os.ReadDir(testlog.Path(folder))
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if !entry.IsDir() && !slices.Contains([]string{".gz", ".zst", ".zip"}, filepath.Ext(entry.Name())) {
				samples[entry.Name()] = testlog.Read(t, testlog.Path(folder+"/"+entry.Name()))
			}
		}
	}
	return samples
}

// Any bytes give valid traces, and the same ones however the reads fall.
func FuzzWrappers(f *testing.F) {
	for _, sample := range plainSamples(f) {
		f.Add(sample[:min(len(sample), 2500)])
	}
	for _, name := range []string{"numberless-trace.log", "k9s-box.log", "minikube-logs.txt", "list-1.36.log"} {
		f.Add(testlog.Read(f, testlog.Path("failing/"+name)))
	}
	f.Fuzz(func(t *testing.T, log string) {
		whole := everything(t, strings.NewReader(log))
		if !slices.Equal(whole, everything(t, choppy{strings.NewReader(log), rand.New(rand.NewPCG(5, 6)), 100})) {
			t.Error("the result depends on the reads")
		}
	})
}

// Any text between markers gives valid traces, bare or in a JSON string.
func FuzzGrammar(f *testing.F) {
	marker := regexp.MustCompile(`(?m)^.*?Trace\[\d+\]: `)
	for _, capture := range []string{"v1.18", "v1.21", "v1.25", "v1.29", "v1.30-v4", "v1.34"} {
		blocks := strings.Split(testlog.Read(f, testlog.Capture(capture)), "\nI1225 ")
		for i := 5; i+3 < len(blocks); i += len(blocks) / 6 {
			f.Add(marker.ReplaceAllString(strings.Join(blocks[i:i+3], "\n"), "§"))
		}
	}
	f.Fuzz(func(t *testing.T, pieces string) {
		log := strings.ReplaceAll(pieces, "§", "Trace[7]: ")
		testlog.Convert(t, log)
		quoted, _ := json.Marshal(log)
		testlog.Convert(t, `{"msg":`+string(quoted)+`}`)
	})
}
