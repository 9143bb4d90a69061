package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// The configuration is the real one, narrowed to this machine's platform.
func TestReleaseArchiveShowsTheExample(t *testing.T) {
	runIn := func(folder, name string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), name, args...)
		command.Dir = folder
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", name, args, err, output)
		}
		return string(output)
	}
	dist, unpacked := t.TempDir(), t.TempDir()
	config := strings.NewReplacer("[linux, darwin, windows]", "["+runtime.GOOS+"]", "[amd64, arm64]", "["+runtime.GOARCH+"]").
		Replace(testlog.Read(t, filepath.Join(testlog.Root(), ".goreleaser.yaml")))
	runIn(testlog.Root(), "goreleaser", "release", "--snapshot", "--config", writeFile(t, "goreleaser.yaml", fmt.Sprintf("%s\ndist: %q\n", config, dist)))
	archives, _ := filepath.Glob(filepath.Join(dist, "*.tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("archives: %v, want one", archives)
	}
	runIn(unpacked, "tar", "-xzf", archives[0])

	if shown := runIn(unpacked, "./klog2otel", "show", "examples/kube-apiserver.log"); !regexp.MustCompile(`Call mutating webhook inject.example.com +679ms`).MatchString(shown) {
		t.Errorf("the example is shown as:\n%s", shown)
	}
	version := strings.Split(filepath.Base(archives[0]), "_")[1]
	if said := runIn(unpacked, "./klog2otel", "--version"); said != "klog2otel version v"+version+"\n" {
		t.Errorf("the program in %s says %q", archives[0], said)
	}
	for file, args := range map[string][]string{
		"man/klog2otel.1":            {"man"},
		"completions/klog2otel.bash": {"completion", "bash"},
		"completions/_klog2otel":     {"completion", "zsh"},
		"completions/klog2otel.fish": {"completion", "fish"},
		"completions/klog2otel.ps1":  {"completion", "powershell"},
	} {
		if text := testlog.Read(t, filepath.Join(unpacked, file)); text == "" || text != runIn(unpacked, "./klog2otel", args...) {
			t.Errorf("%s is not what klog2otel %v prints", file, args)
		}
	}
	for _, file := range []string{"LICENSE", "README.md", "docs/commands.md"} {
		if _, err := os.Stat(filepath.Join(unpacked, file)); err != nil {
			t.Error(err)
		}
	}
}
