package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/render/term"
	"github.com/klog2otel/klog2otel/internal/render/view"
	"github.com/klog2otel/klog2otel/internal/words"
	"github.com/klog2otel/klog2otel/spans"
)

//go:embed page
var files embed.FS

// The scripts share one scope, in this order.
var scripts = []string{"format.js", "data.js", "plot.js", "timeline.js", "table.js", "request.js", "pair.js", "main.js"}

const tableRows = 10

// About says what a report was made from.
type About struct {
	Title    string // the logs
	Filters  string // as typed, or ""
	Warnings int
	Zone     *time.Location
	Events   []events.Burst
}

type page struct {
	About
	Policy string
	Style  template.CSS
	Script template.JS
	Data   data

	Headline     view.Notes
	Listed, Seen int
	Causes       []causeShare
	Tables       []table
}

type causeShare struct {
	Cause         spans.Cause
	Percent, Time string
	From, Width   float64 // in percent
}

// A table has a link for each row, to the fragment that shows its requests.
type table struct {
	*view.Table
	Links []string
}

// Write writes the report.
func (b *Builder) Write(w io.Writer, about About) (err error) {
	s := b.collector.Summary(about.Events, about.Zone)
	about.Title, about.Filters = term.Safe(about.Title), term.Safe(about.Filters)
	style, script := source("style.css"), source(scripts...)
	p := page{
		About: about, Style: template.CSS(style), Script: template.JS(script),
		Policy:   fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; base-uri 'none'; form-action 'none'", digest(script), digest(style)),
		Headline: view.Headline(s), Listed: b.Listed(), Seen: b.seen, Tables: tables(s),
	}
	from := 0.0
	for _, cause := range s.Causes() {
		width := float64(100 * s.ByCause[cause] / s.Total)
		p.Causes = append(p.Causes, causeShare{cause, words.Percent(s.ByCause[cause], s.Total), s.ByCause[cause].String(), from, width})
		from += width
	}
	if p.Data, err = b.data(s); err != nil {
		return err
	}
	helpers := template.FuncMap{"safe": term.Safe, "count": words.Count, "class": class}
	return template.Must(template.New("").Funcs(helpers).Parse(source("page.html"))).Execute(w, p)
}

// source joins embedded files. A browser hashes them with Unix line ends,
// whatever a checkout has.
func source(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := files.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		text.Write(content)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func class(style term.Style) string {
	return map[term.Style]string{term.Dim: "dim", term.Red: "bad"}[style]
}

func tables(s *stats.Summary) []table {
	linked := func(t *view.Table, link func(row int) url.Values) table {
		links := make([]string, len(t.Rows))
		for i := range links {
			links[i] = "#" + link(i).Encode()
		}
		return table{t, links}
	}
	groups := func(heading, key string, groups []stats.Group) table {
		return linked(view.Groups(heading, groups, tableRows), func(row int) url.Values {
			link := url.Values{"view": {"requests"}, key: {term.Safe(groups[row].Name)}}
			if key == "webhook" { // background blocks call them too
				link.Set("kind", "all")
			}
			return link
		})
	}
	longest := s.LongestStalls(tableRows / 2)
	ms := func(t time.Time) []string { return []string{strconv.FormatInt(t.UnixMilli(), 10)} }
	// A row's link does the job of its id, so a narrow screen keeps the cause instead.
	slowest := view.Slowest(s, tableRows)
	const cause, id = 2, 4
	slowest.Columns[cause].Spare, slowest.Columns[id].Spare = 0, 1

	return slices.DeleteFunc([]table{
		linked(view.Episodes(s, tableRows/2), func(row int) url.Values {
			return url.Values{"view": {"requests"}, "from": ms(s.Episodes[row].Start), "to": ms(s.Episodes[row].End)}
		}),
		linked(view.Stalls(s, longest), func(row int) url.Values {
			return url.Values{"view": {"requests"}, "kind": {"all"}, "stall": {strconv.Itoa(longest[row])}}
		}),
		groups("Operations", "operation", s.Operations),
		linked(slowest, func(row int) url.Values {
			return url.Values{"view": {"request"}, "key": {s.Slowest[row].Root.String()}}
		}),
		groups("Clients", "client", s.Clients),
		groups("Webhooks", "webhook", s.Webhooks),
	}, func(t table) bool { return len(t.Rows) == 0 })
}
