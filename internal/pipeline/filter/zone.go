package filter

import (
	"fmt"
	"strings"
	"time"
)

// ParseZone reads the name of a zone, or an offset from UTC.
func ParseZone(name string) (*time.Location, error) {
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	switch strings.ToLower(name) {
	case "utc", "gmt", "z":
		return time.UTC, nil
	case "local":
		return time.Local, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is no zone like UTC, Local, Europe/Berlin or +01:00", name)
	}
	return zone, nil
}
