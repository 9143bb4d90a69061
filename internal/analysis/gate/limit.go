// Package gate holds logs to limits such as p99>1s.
//
// A limit is exceeded, kept, or cannot be judged. It is never kept for want of
// data: the logs must time some request that the filters name, and show the figure.
package gate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Figure is what a limit is on.
type Figure string

// The figures. The first three are lengths, and the others counts.
const (
	Median   Figure = "p50"
	P99      Figure = "p99"
	Max      Figure = "max"
	Slow     Figure = "slow"
	Errors   Figure = "errors"
	Findings Figure = "findings"
)

// A Limit is exceeded by a figure above its bound.
type Limit struct {
	Text   string
	Figure Figure

	bound   float64 // in nanoseconds, requests, findings or percent
	orEqual bool
	isShare bool
}

var limitSyntax = regexp.MustCompile(`^\s*(\w+)\s*(>=?)\s*(\S+)\s*$`)

// Parse reads FIGURE>BOUND or FIGURE>=BOUND.
func Parse(text string) (Limit, error) {
	parts := limitSyntax.FindStringSubmatch(text)
	if parts == nil {
		// A shell takes an unquoted >1s for a redirection.
		return Limit{}, fmt.Errorf("%q is not like 'p99>1s' or 'errors>0', which a shell needs in quotes", text)
	}
	bound := parts[3]
	l := Limit{Text: strings.Join(parts[1:], ""), Figure: Figure(strings.ToLower(parts[1])), orEqual: parts[2] == ">="}
	switch l.Figure {
	case Median, P99, Max:
		length, err := time.ParseDuration(bound)
		if l.bound = float64(length); err != nil || length <= 0 {
			return l, fmt.Errorf("%q: %s needs a duration above 0, such as 1s or 250ms", text, l.Figure)
		}
	case Slow, Errors, Findings:
		if percent, isShare := strings.CutSuffix(bound, "%"); isShare && l.Figure != Findings {
			share, err := strconv.ParseFloat(percent, 64)
			if l.bound, l.isShare = share, true; err != nil || !(share >= 0 && share < 100) {
				return l, fmt.Errorf("%q: a share is from 0%% to below 100%%", text)
			}
			break
		}
		count, err := strconv.ParseUint(bound, 10, 53)
		if l.bound = float64(count); err != nil {
			return l, fmt.Errorf("%q: %s needs a whole number", text, l.Figure)
		}
	default:
		return l, fmt.Errorf("%q: the figures are p50, p99, max, slow, errors and findings", text)
	}
	return l, nil
}

func (l Limit) isExceededBy(value float64) bool {
	return value > l.bound || l.orEqual && value == l.bound
}
