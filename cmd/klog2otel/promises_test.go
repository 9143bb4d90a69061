package main_test

// These tests hold the program to what its releases did. They run it as a process and use none of its code. The
// files in testdata/promised were written by released programs: more may appear, and nothing may disappear.

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

var release = flag.String("release", "", "run the released `program`, and add what it does to testdata/promised")

const promisedFolder = "testdata/promised"

// program returns a command that runs in the folder of the captures. TestMain has put klog2otel on PATH.
func program(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), cmp.Or(*release, "klog2otel"), args...)
	command.Dir = testlog.Path("captures")
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return command
}

// stdoutOf runs the program, which must succeed, with the words of commandLine.
func stdoutOf(t *testing.T, commandLine string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := program(t, strings.Fields(commandLine)...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("klog2otel %s: %v\n%s", commandLine, err, &stderr)
	}
	return stdout
}

// keepPromises checks a file in testdata/promised. Each of its sections is named for a command line, and lists
// facts about the output, one on each line. observe returns the facts that hold now.
func keepPromises(t *testing.T, name string, observe func(t *testing.T, commandLine string) []string) {
	path := filepath.Join(promisedFolder, name)
	promised, err := txtar.ParseFile(path)
	if err != nil || len(promised.Files) == 0 {
		t.Fatal("no promises in", path, err)
	}
	for i := range promised.Files {
		section := &promised.Files[i]
		t.Run(section.Name, func(t *testing.T) {
			got := observe(t, section.Name)
			want := strings.FieldsFunc(string(section.Data), func(c rune) bool { return c == '\n' })
			if *release != "" {
				all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(want, got))))
				section.Data = []byte(strings.Join(all, "\n") + "\n")
			} else if len(want) == 0 {
				t.Error("nothing is recorded: run this test with -release")
			}
			for _, fact := range want {
				if !slices.Contains(got, fact) {
					t.Errorf("a release had %q, which is gone", fact)
				}
			}
		})
	}
	if *release != "" {
		must(t, os.WriteFile(path, txtar.Format(promised), 0o666))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recordOnce writes a file unless an earlier release has.
func recordOnce(t *testing.T, name string, content []byte) {
	path := filepath.Join(promisedFolder, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		must(t, os.WriteFile(path, content, 0o666))
	}
}

func TestPromisedCommandsAndFlags(t *testing.T) {
	t.Parallel()
	listed := regexp.MustCompile(`(?m)^   (\S.*?)  `) // the first column of a list
	spelling := regexp.MustCompile(`(\[ )?(--?[\w-]+)( \w)?`)
	keepPromises(t, "flags.txtar", func(t *testing.T, commandLine string) (facts []string) {
		help := regexp.MustCompile(`(?s)\n(COMMANDS|OPTIONS):\n.*`).Find(stdoutOf(t, commandLine))
		for _, entry := range listed.FindAllStringSubmatch(string(help), -1) {
			if !strings.HasPrefix(entry[1], "-") {
				facts = append(facts, strings.Split(entry[1], ", ")...)
				continue
			}
			for _, m := range spelling.FindAllStringSubmatch(entry[1], -1) {
				switch {
				case m[1] != "":
					facts = append(facts, m[2]+" can be repeated")
				case m[3] != "":
					facts = append(facts, m[2]+" VALUE")
				default:
					facts = append(facts, m[2])
				}
			}
		}
		return facts
	})
}

// Help does not list these commands and values in a form that the test above can read.
func TestPromisedCommandLinesStillRun(t *testing.T) {
	t.Parallel()
	for _, commandLine := range []string{
		"man", "completion bash", "completion zsh", "completion fish", "completion powershell",
		"summary before --format text", "summary before --format markdown", "compare before after --format markdown",
		"convert before --shift now -o -", "report before -o -",
		"show before --top 0 --min-duration 1s --where klog.cause=etcd --where resource!=leases --timezone Local",
		"show before --since 16:00:30 --until 2027-01-01T00:00:00Z --timezone +00:00 --service a --resource b=c",
	} {
		if len(stdoutOf(t, commandLine)) == 0 {
			t.Errorf("klog2otel %s prints nothing", commandLine)
		}
	}
}
