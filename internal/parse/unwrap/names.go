package unwrap

import "strings"

// setName stores value if it can be the name of a pod, a host or the like. It
// copies, because a name outlives its line.
func setName(field *string, value string) {
	if isName(value) && *field != value {
		*field = strings.Clone(value)
	}
}

func isName(word string) bool {
	for i := range len(word) {
		if !isNameByte(word[i]) {
			return false
		}
	}
	return word != "" && len(word) <= 253
}

func isNameByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '-' || c == '_' || c == '.' || c == '@'
}
