package join

import "time"

// Every join has candidates, and each candidate a misfit: the time that the
// match leaves unexplained. A candidate wins only if every other's misfit is
// over twice its own, and more than the clocks' noise.

const (
	// noise is the misfit that rounding and scheduling explain.
	noise = time.Millisecond
	// never is the misfit of what cannot be a match.
	never = time.Hour
	// crowd is the most candidates that are told apart.
	crowd = 64
)

type verdict uint8

const (
	wins verdict = iota
	ties
	loses
)

// against compares two misfits.
func against(mine, theirs, noise time.Duration) verdict {
	switch {
	case theirs > 2*mine+noise:
		return wins
	case mine > 2*theirs+noise:
		return loses
	}
	return ties
}

// choose returns the candidate that wins against all others. It returns nil if
// none fits, and also if the best two tie.
func choose(candidates []*entry, noise time.Duration, misfit func(*entry) time.Duration) (best *entry, tied bool) {
	if len(candidates) > crowd*crowd {
		return nil, true
	}
	least, second := never, never
	for _, candidate := range candidates {
		if m := misfit(candidate); m < least {
			best, least, second = candidate, m, least
		} else {
			second = min(second, m)
		}
	}
	if second < never && against(least, second, noise) != wins {
		return nil, true
	}
	return best, false
}
