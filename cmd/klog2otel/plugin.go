package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"
)

// nameAsInvoked makes the help say "kubectl klog2otel" if kubectl has run the
// program, which it finds on PATH under the name kubectl-klog2otel.
func nameAsInvoked(app *cli.App, program string) *cli.App {
	if strings.TrimSuffix(filepath.Base(program), ".exe") != "kubectl-"+app.Name {
		return app
	}
	app.HelpName = "kubectl " + app.Name
	invocation := regexp.MustCompile(`(^|\s)` + app.Name + ` `)
	rename := func(help *string) { *help = invocation.ReplaceAllString(*help, "${1}"+app.HelpName+" ") }
	rename(&app.UsageText)
	rename(&app.Description)
	for _, command := range app.Commands {
		rename(&command.UsageText)
		rename(&command.Description)
	}
	return app
}
