package engine

// Parsed returns the offset of the first line or block that is still arriving,
// or the number of bytes written if none is.
func (s *Stream) Parsed() int64 { return min(s.scanner.Held(), s.assembler.Held()) }
