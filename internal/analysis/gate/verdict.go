package gate

import (
	"errors"
	"fmt"
)

// ErrExceeded is in the error for results that were all judged, and not all kept.
var ErrExceeded = errors.New("a limit is exceeded")

// Err returns nil if every limit was kept. One that could not be judged outranks
// one that was exceeded, since the gate itself then needs repair.
func Err(results []Result) error {
	var exceeded, unjudged []error
	for _, r := range results {
		switch r.Outcome {
		case Exceeded:
			exceeded = append(exceeded, fmt.Errorf("%w: %s", ErrExceeded, r))
		case Unknown:
			unjudged = append(unjudged, fmt.Errorf("a limit cannot be judged: %s", r))
		case Kept:
		}
	}
	if unjudged != nil {
		return errors.Join(unjudged...)
	}
	return errors.Join(exceeded...)
}
