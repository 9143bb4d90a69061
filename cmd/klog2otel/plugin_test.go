package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestPlugInsHelpNamesKubectl(t *testing.T) {
	said := func(program string, args ...string) string {
		parsing.Lock()
		defer parsing.Unlock()
		var out strings.Builder
		run(t.Context(), nameAsInvoked(newApp(), program), args, strings.NewReader(""), &out, &out)
		return out.String()
	}
	bare := regexp.MustCompile(`(?m)(^ *|\| |'|: )klog2otel [\w-]`)
	lines := [][]string{{"--help"}, {}, {"show", "--top"}}
	for _, command := range newApp().VisibleCommands() {
		lines = append(lines, []string{command.Name, "--help"})
	}
	for _, args := range lines {
		for _, program := range []string{"/home/sre/.krew/bin/kubectl-klog2otel", "kubectl-klog2otel.exe"} {
			if text := said(program, args...); !strings.Contains(text, "kubectl klog2otel") || bare.MatchString(text) {
				t.Errorf("%s %v says:\n%s", program, args, text)
			}
		}
		if text := said("klog2otel", args...); strings.Contains(text, "kubectl klog2otel") {
			t.Errorf("klog2otel %v says:\n%s", args, text)
		}
	}
}
