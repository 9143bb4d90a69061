package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

// pages returns the text of the manual's pages, by their paths from the
// repository's top folder, which it makes the current one.
func pages(t *testing.T) map[string]string {
	t.Chdir(testlog.Root())
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "[a-z]*/*.md", "examples/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			texts[path] = testlog.Read(t, path)
		}
	}
	return texts
}

func TestManualShowsRealOutput(t *testing.T) {
	t.Setenv("COLUMNS", "")
	example := regexp.MustCompile("(?s)```console\n\\$ klog2otel (.*?)\n(.*?)```")
	examples := 0
	for path, text := range pages(t) {
		for _, m := range example.FindAllStringSubmatch(text, -1) {
			examples++
			got := klog2otel(t, "", strings.Fields(m[1])...)
			if diff := cmp.Diff(strings.TrimSpace(m[2]), strings.TrimSpace(got.stdout)); diff != "" {
				t.Errorf("%s: klog2otel %s (-page +now):\n%s%s", path, m[1], diff, got.stderr)
			}
		}
	}
	if examples == 0 {
		t.Error("no example was found")
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading := regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	texts := pages(t)
	for path, text := range texts {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(target)
			found := err == nil && m[2] == ""
			for _, h := range heading.FindAllStringSubmatch(texts[target], -1) {
				found = found || m[2] == strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(h[1], "")), " ", "-")
			}
			if !found {
				t.Errorf("%s: nothing is at %s", path, m[0][1:])
			}
		}
	}
}
