package filter

import (
	"fmt"
	"strings"
	"time"
)

// A Moment is a time that a user typed. A time of day alone is taken on the day
// of whatever it is compared with, because that is how a log shows it.
type Moment struct {
	at        time.Time
	timeOfDay bool
}

// ParseMoment reads RFC 3339; a date, a time of day or both, in zone; or a
// duration such as 15m, counted back from now.
func ParseMoment(text string, zone *time.Location, now time.Time) (*Moment, error) {
	if ago, err := time.ParseDuration(text); err == nil {
		return &Moment{at: now.Add(-ago.Abs())}, nil
	}
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
		"02-Jan-2006T15:04:05", time.TimeOnly, "15:04",
	} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return &Moment{at: at, timeOfDay: strings.HasPrefix(layout, "15")}, nil
		}
	}
	return nil, fmt.Errorf("%q is no time like 2026-03-10T09:00:00Z, \"2026-03-10 09:00\", 09:00:30 or 15m (ago)", text)
}

// After reports whether the moment is after t.
func (m *Moment) After(t time.Time) bool {
	at := m.at
	if m.timeOfDay {
		year, month, day := t.In(at.Location()).Date()
		at = time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), at.Location())
	}
	return at.After(t)
}
